! expect: gemm dot gemv
! flags: -fopenmp
module state
  real(8) :: own = 1
  !$omp threadprivate(own)
contains
  subroutine share(n, x, y)
    real(8) :: x(n), y(n)
    !$omp do
    do i = 1, n
      y(i) = y(i) + 2 * x(i)
    end do
  end subroutine
end module
program main
  use state
  use omp_lib
  implicit none
  integer, parameter :: m = 70, n = 66, k = 19
  real(8) :: a(m, k), b(k, n), c(m, n), x(m), y(m), s, t
  integer :: i, j, p
  call filld(a, size(a), 1); call filld(b, size(b), 2); call filld(x, m, 3); call filld(y, m, 4)
  call omp_set_num_threads(2)
  i = -1; j = -2; t = 3; s = 1
  !$omp parallel do collapse(2) default(none) &
  !$omp& shared(a, b, c), private(t, p) schedule(static)
  do j = 1, n
    do i = 1, m
      t = 0
      !$omp simd reduction(+:t)
      do p = 1, k
        t = t + a(i, p) * b(p, j)
      end do
      c(i, j) = t
    end do
  end do
  !$omp end parallel do
  !$omp parallel do reduction(+:s)
  do i = 1, m
    s = s + x(i) * y(i)
  end do
  call showi(1) ! gemm dot
  call showi(i); call showi(j); call showd([t], 1); call showd([s], 1); call showd(c, size(c))
  !$omp parallel default(private) shared(c, x, y)
  !$omp do
  do i = 1, m
    y(i) = 0
  end do
  !$omp do reduction(+:y)
  do j = 1, n
    do i = 1, m
      y(i) = y(i) + c(i, j) * x(j)
    end do
  end do
  !$omp end do
  !$omp end parallel
  call showi(2) ! gemv
  !$omp parallel workshare
  c = c + matmul(a, b)
  !$omp end parallel workshare
  call showi(3) ! gemm
  !$omp parallel
  own = 1 + omp_get_thread_num()
  call share(m, x, y)
  !$omp do
  do j = 1, n
    c(:, j) = c(:, j) + 2 * x
  end do
  !$omp critical
  y = y + 2 * x
  !$omp end critical
  !$omp end parallel
  !$omp parallel do schedule(static)
  do i = 1, m
    y(i) = y(i) + own * x(i)
  end do
  !$omp parallel do reduction(+:s) schedule(static)
  do i = 1, m
    s = s + x(i) * x(i)
    y(i) = y(i) + s
  end do
  !$omp parallel do firstprivate(t) schedule(static)
  do i = 1, m
    t = t + x(i) * x(i)
  end do
  call showi(4) ! none
  do p = 1, m
    y(p) = y(p) + 3 * x(p)
  end do
  call showi(5) ! axpy
  !$omp parallel do firstprivate(p)
  do i = 1, m
    x(i) = x(i) + p
  end do
  call showd(c, size(c)); call showd(x, m); call showd(y, m); call showd([s], 1); call showd([t], 1)
end program
