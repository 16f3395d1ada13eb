! expect: gemm gemv ger axpy dot asum scal
program main
  implicit none
  integer, parameter :: m = 70, n = 66, k = 19
  real(8) :: a(m, k), b(k, n), c(0:m + 2, n), t(k, m), x(2 * m), y(m), z(n), s
  real(8), allocatable :: fresh(:, :), other(:)
  integer :: i, j, p
  call filld(a, size(a), 1); call filld(b, size(b), 2); call filld(c, size(c), 3); call filld(t, size(t), 4)
  call filld(x, size(x), 5); call filld(y, m, 6); call filld(z, n, 7)
  c(1:m, :) = c(1:m, :) - 0.5d0 * matmul(transpose(t), b)
  call showi(1) ! gemm
  fresh = matmul(a, b)
  call showi(2) ! gemm
  call showd(fresh, size(fresh)); call showi(100 * lbound(fresh, 2))
  fresh = matmul(t, a)
  call showi(3) ! none
  call showd(fresh, size(fresh))
  y = matmul(a, x(2:2 * k:2)) + y / 2
  z = matmul(y, c(2:m + 1, :))
  call showi(4) ! gemv
  c(:m - 1, :) = c(:m - 1, :) + spread(y, 2, n) * spread(z, dim=1, ncopies=m)
  call showi(5) ! ger
  other = sum(a * spread(z(:k), 1, m), dim=2)
  call showi(6) ! gemv
  s = sqrt(sum(x**2)) + dot_product(y, c(:m - 1, 3))
  call showi(7) ! dot
  x(1) = s * sum(abs(y))
  call showi(8) ! asum
  if (s /= 0) y = y + s * x(::2)
  call showi(9) ! axpy
  forall (i = 1:m, j = 1:n) c(i, j) = c(i, j) + y(i) * z(j)
  call showi(10) ! ger
  forall (j = 1:n)
    forall (i = 1:m) c(i + 1, j) = sum(a(i, :) * b(:, j))
  end forall
  call showi(11) ! gemm
  p = 3
  do j = p + 1, n
    c(p + 1:, j) = c(p + 1:, j) - c(p, j) * c(p + 1:, p)
  end do
  call showi(12) ! ger
  c(5, :) = c(5, :) * 3
  c(5, :) = c(5, :) - 2 * c(7, :)
  call showi(13) ! scal axpy
  call showd(c, size(c)); call showd(other, m); call showd(x, size(x)); call showd(y, m); call showd(z, n)
  ! The right side is complete before anything is stored.
  c(1:n, :) = matmul(c(1:n, :), c(2:n + 1, :)) / 1000
  z = z + matmul(c(1:n, :), z) / 1000
  x(2:) = x(2:) + 0.5d0 * x(:2 * m - 1)
  y = y * y(2)
  forall (i = 2:2 * m) x(i) = x(i) + 0.25d0 * x(i - 1)
  c(1:n, :) = c(1:n, :) + 2 * transpose(c(1:n, :))
  c(1:n, 2) = c(1:n, 2) + 2 * c(1, :)
  call showi(14) ! none
  where (y > 0) y = y + 2 * x(:m)
  forall (i = 1:m, y(i) < 0) y(i) = y(i) + 2 * x(i)
  s = sum(y * y, mask=y > 0)
  p = 0
  c(1:m, :) = matmul(a(:, :p), b(:p, :)) + c(1:m, :) * s
  x(m:p) = x(m:p) + 2 * y(m:p)
  other = 2 * z
  call showi(15) ! none
  call showd(c, size(c)); call showd(other, size(other)); call showd(x, size(x)); call showd(y, m); call showd(z, n)
end program
