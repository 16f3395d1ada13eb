! expect: axpy gemm
module kernels
  implicit none
  type :: base
    real(8), allocatable :: w(:, :)
    real(8), pointer :: p(:) => null()
    real(8) :: rate = 0.25d0
  end type
  type, extends(base) :: layer
    integer :: n = 0
  end type
  type :: pair
    real(8) :: u, v
  end type
contains
  subroutine add(n, y, x, scale)
    integer :: n, i
    real(8) :: y(:)
    real(8), optional :: x(0:), scale
    do i = 1, n
      y(i) = y(i) + scale * x(i - 1)
    end do
  end subroutine
  subroutine step(self, y)
    class(layer), intent(in) :: self
    real(8) :: y(*)
    integer :: i
    do i = 1, self%n
      y(i) = y(i) - self%rate * self%p(i)
    end do
  end subroutine
  pure subroutine apply(self, b, c)
    class(layer), intent(in) :: self
    real(8), intent(in) :: b(:, :)
    real(8), intent(inout) :: c(-1:, :)
    integer :: i, j, k
    do j = 1, size(b, 2)
      do i = 1, self%n
        c(i - 2, j) = 0
        do k = 1, size(b, dim=1)
          c(i - 2, j) = c(i - 2, j) + self%w(i, k) * b(k, j)
        end do
      end do
    end do
  end subroutine
end module
program main
  use kernels
  implicit none
  real(8), target :: x(400), y(400), b(23, 17), c(31, 17)
  real(8), pointer :: p(:), q(:)
  type(pair), target :: pairs(200)
  type(layer) :: net
  integer :: i
  call filld(x, 400, 1); call filld(y, 400, 2); call filld(b, size(b), 3); call filld(c, size(c), 4)
  call add(0, y); call step(net, y); call apply(net, b, c)
  call add(200, y, x, 2d0); call add(200, y(::2), x(400:1:-1), 3d0)
  net%n = 29; allocate(net%w(0:33, 23)); call filld(net%w, size(net%w), 5)
  call apply(net, b, c); call showd(c, size(c))
  call apply(net, b(:20, :), c(2:, :)); call showd(c, size(c))
  net%n = 150; net%p => x(3::2); call step(net, y); net%p => x(5:); call step(net, y)
  pairs%u = x(:200); pairs%v = y(:200)
  p => pairs%u; q => pairs%v
  do i = 1, 200
    q(i) = q(i) + 2 * p(i)
  end do
  p => x(1:300:2); q => x(3:302:2)
  do i = 1, 150
    q(i) = q(i) + 0.5d0 * p(i)
  end do
  y(:200) = y(:200) + pairs%v
  call showd(x, 400); call showd(y, 400)
end program
