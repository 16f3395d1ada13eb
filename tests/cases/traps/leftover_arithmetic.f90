! expect: gemm ger
! flags: -fimplicit-none
module sizes
  implicit none
  private
  integer, parameter, public :: low = -2, wide = kind(1d0)
  integer, parameter :: m = 5
end module
program main
  use sizes, first => low
  implicit none
  integer, parameter :: m = 37, n = 41, low = 9
  real(wide), parameter :: zero = 0, tenth = 0.1, third = 1d0 / 3
  real(wide) :: a(first:m, 23), b(23, n), c(first:m + 3, n), x(m), y(n), poison
  real :: narrow(m, n)
  integer(8) :: j
  integer :: i, k, counts(m, n)
  logical :: flip
  call filld(a, size(a), 1); call filld(b, size(b), 2); call filld(c, size(c), 3)
  call filld(x, m, 4); call filld(y, n, 5)
  flip = x(1) > -9
  do j = 1, n
    do i = m, 1, -1
      c(i, j) = zero
      do k = 1, 23
        c(i, j) = c(i, j) + third * a(i, k) * b(k, j)
      end do
      if (flip .and. .not. c(i, j) > 0) then
        c(i, j) = -c(i, j)**2 + (i - low) / 4 * tenth - mod(i - 7, 3) / 2 + 0.1
      else if (i /= j) then
        c(i, j) = sqrt(abs(c(i, j))) / real(j) - (2 - max(i, 4))
      end if
      narrow(i, j) = c(i, j)
      counts(i, j) = 10 * c(i, j)
    end do
  end do
  call showd(c, size(c)); call shows(narrow, size(narrow)); call showi(sum(counts))
  poison = 0
  do k = 1, 2
    do j = 1, n
      do i = 1, m
        c(i, j) = c(i, j) + x(i) * y(j)
      end do
    end do
    call showd(c, size(c))
    x(3) = poison / poison; y(2) = 0
  end do
end program
