! expect: gemv dot axpy
program main
  real(8), target :: t(101)
  real(8), pointer :: p(:)
  real(8), allocatable :: grown(:)
  real(8) :: a(0:102, 70), x(200), y(100), scale(70), norms(70)
  call filld(a, size(a), 1); call filld(x, 200, 2); call filld(y, 100, 3); call filld(t, 101, 4)
  call filld(scale, 70, 5)
  j = 7
  do concurrent (j = 1:70)
    y = y + scale(j) * a(1:100, j)
  end do
  call showi(j)
  do j = 1, 70
    norms(j) = sqrt(sum(a(:, j)**2)) + dot_product(a(3:, j), x(200:1:-2))
  end do
  p => t(:100); grown = x(:70)
  do j = 1, 2
    x(2:101) = x(2:101) + 0.5d0 * x(:100)
  end do
  do j = 1, 2
    t(2:) = t(2:) + 0.5d0 * p
  end do
  do j = 1, 2
    y = y * y(1)
  end do
  do j = 1, 2
    grown = y
  end do
  do j = 1, 2
    a(:99, j) = a(:99, j) + sum(y) * x(::2)
  end do
  do j = 1, 2
    y = y / 9 + dot_product(y, y) * x(101:) / 99
  end do
  call showd(a, size(a)); call showd(x, 200); call showd(y, 100); call showd(t, 101)
  call showd(norms, 70); call showd(grown, size(grown))
end program
