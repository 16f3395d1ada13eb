! expect: gemm gemv
module networks
  implicit none
  type :: layer
    real(8), allocatable :: w(:, :), a(:)
    integer :: n = 0
  end type
  type :: network
    type(layer), allocatable :: layers(:)
  end type
contains
  elemental real(8) function sigmoid(x)
    real(8), intent(in) :: x
    sigmoid = merge(1 / (1 + exp(-x)), 1d0, x < 3)
  end function
  subroutine forward(self)
    class(network), intent(inout) :: self
    integer :: l
    do l = 2, size(self%layers)
      self%layers(l)%a = sigmoid(matmul(self%layers(l)%w, self%layers(l - 1)%a))
    end do
  end subroutine
  subroutine learn(layers, l, n)
    type(layer) :: layers(:)
    integer :: l, n, i, j
    do j = 1, n
      do i = 1, layers(l)%n
        layers(l)%w(i, j) = layers(l)%w(i, j) - 0.5d0 * layers(l)%a(i) * layers(l - 1)%a(j)
      end do
    end do
  end subroutine
end module
program main
  use networks
  implicit none
  type(network) :: net
  real(8) :: c(50, 40), t
  integer :: i, j, k, l
  allocate(net%layers(3))
  do l = 1, 3
    net%layers(l)%n = 30 + 5 * l
    allocate(net%layers(l)%w(30 + 5 * l, 25 + 5 * l))
    call filld(net%layers(l)%w, size(net%layers(l)%w), l)
  end do
  net%layers(1)%a = net%layers(1)%w(:, 1); t = 7
  call forward(net)
  call showi(1) ! gemv
  call learn(net%layers, 3, 40); call learn(net%layers, 100000000, 0)
  call showi(2) ! ger
  call filld(c, size(c), 4)
  associate (a => net%layers(3)%w, b => net%layers(2)%w(:, 3:), m => net%layers(3)%n, part => c(2:, :))
    do concurrent (j = 1:33, i = 1:m)
      block
        real(8) :: t
        t = 0
        do k = 1, 40
          t = t + a(i, k) * b(k, j)
        end do
        part(i, j) = t
      end block
    end do
    call showi(3) ! gemm
    do j = 1, 40
      do i = 1, 40
        if (i < j) cycle
        c(i, j) = c(i, j) + dot_product(a(:, i), a(:, j))
      end do
    end do
    call showi(4) ! syrk
    c(:45, 1:33) = matmul(a, b) - 2 * matmul(a(:, :20), b(21:, :)) + c(:45, 1:33)
    call showi(5) ! gemm
    c(:49, :) = c(:49, :) + 2 * part
    call showi(6) ! none
  end associate
  do j = 1, 33, 8
    do k = 1, 40, 16
      c(:45, j:min(j + 7, 33)) = c(:45, j:min(j + 7, 33)) + &
        matmul(net%layers(3)%w(:, k:min(k + 15, 40)), net%layers(2)%w(k:min(k + 15, 40), j:min(j + 7, 33)))
    end do
  end do
  call showi(7) ! gemm
  call showd(c, size(c)); call showd(net%layers(3)%w, 45 * 40); call showd([net%layers(3)%a, t], 46)
end program
