! expect: gemm gemv ger
module kernels
  implicit none
  type :: matrix
    real(8), allocatable :: at(:, :)
  end type
  integer :: calls = 0
  interface inner
    module procedure single, inner
  end interface
contains
  pure real(8) function single(x, y)
    real(4), intent(in) :: x(:), y(:)
    single = x(1) * y(1)
  end function
  pure real(8) function inner(x, y) result(total)
    real(8), intent(in) :: x(0:), y(:)
    integer :: i
    total = 0
    do i = lbound(x, 1), ubound(x, 1)
      total = total + x(i) * y(i + 1)
    end do
  end function
  subroutine add_column(self, j, factor, y)
    type(matrix), intent(in) :: self
    integer, value :: j
    real(8) :: factor, y(*)
    j = j + 1
    y(:size(self%at, 1)) = y(:size(self%at, 1)) + factor * self%at(:, j)
  end subroutine
  real(8) function counted(x)
    real(8) :: x
    calls = calls + 1
    counted = x * calls
  end function
  real(8) function remembered(x)
    real(8) :: x, last = 0
    last = last / 2 + x
    remembered = last
  end function
  recursive real(8) function halved(x, times) result(half)
    real(8) :: x
    integer :: times
    half = x
    if (times > 0) half = halved(x / 2, times - 1)
  end function
end module
subroutine addmul(n, s, x, y)
  double precision s, x(n), y(*)
  if (n <= 0) return
  do 10 i = 1, n
10 y(i) = y(i) + s * x(i)
  return
end
subroutine step(j, s, y)
  double precision s, y(*)
  j = j + 1
  y(j) = y(j) + s
  s = 2 * s
end
real function erf(x)
  erf = 100 * x
end
program main
  use kernels
  implicit real(8) (a-h, o-z)
  parameter (m = 40, n = 33, k = 21)
  dimension a(m + 3, k), b(k, n), c(m, n), x(k), y(m), z(n)
  real :: u(80), v(80), erf
  type(matrix) :: w
  term(i, j) = a(i, j) * x(j)
  call filld(a, size(a), 1); call filld(b, size(b), 2); call filld(c, size(c), 3)
  call filld(x, k, 4); call filld(y, m, 5); call filld(z, n, 6); call fills(u, 80, 7); call fills(v, 80, 8)
  w%at = a(:m, :) / 2
  call showi(1) ! none
  do j = 1, n
    do i = 1, m
      c(i, j) = c(i, j) + inner(y=b(:, j), x=a(i, :))
    end do
  end do
  call showi(2) ! gemm
  do j = 1, n
    do l = 1, k
      call addmul(m, -b(l, j), a(2, l), c(1, j))
    end do
  end do
  call showi(3) ! gemm
  do j = 1, k
    call add_column(w, j - 1, x(j), y)
  end do
  call showi(4) ! gemv
  do j = 1, k
    do i = 1, m
      y(i) = y(i) + term(i, j)
    end do
  end do
  call showi(5) ! gemv
  do j = 1, n
    call update
  end do
  call showi(6) ! ger
  call showi(100 + i); call showi(100 + j)
  do i = 1, m
    call addmul(n, y(i), z, c(i, :))
  end do
  call showi(7) ! ger
  do j = 1, n
    do i = 1, m
      c(i, j) = c(i, j) + y(i) * counted(z(j))
    end do
  end do
  do j = 1, n
    do i = 1, m
      c(i, j) = c(i, j) + y(i) * remembered(z(j)) * halved(1d0, 2)
    end do
  end do
  call showi(8) ! none
  l = 0
  do i = 1, 80
    v(i) = v(i) + 2 * erf(u(i))
  end do
  do i = 1, 20
    call step(l, x(l + 1), y)
  end do
  call showi(100 + l); call showi(calls)
  call showd(c, size(c)); call showd(x, k); call showd(y, m); call shows(v, 80)
contains
  subroutine update
    do i = 1, m
      c(i, j) = c(i, j) + y(i) * z(j)
    end do
  end subroutine
end program
