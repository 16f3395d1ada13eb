! expect: axpy gemm
module m
  implicit none
  type t
    real(8), allocatable :: v(:), w(:,:)
    real(8), pointer :: p(:)
    real(8) :: f(80), s
  end type
  real(8), target :: g(100)
  real(8) :: h(100), e1(100), e2(100)
  equivalence (e1(2), e2(1))
  integer :: gi
contains
  subroutine sh(x)
    real(8) :: x(:)
    real(8) :: y(size(x))
    y = x
    call showd(y, size(y))
  end subroutine
  subroutine addto(y, x)
    real(8), target :: y(:), x(:)
    y = y + 2 * x
  end subroutine
  subroutine useg(y)
    real(8), target :: y(:)
    y = y + 0.5d0 * g(1:size(y))
  end subroutine
  subroutine opt(y, x, z)
    real(8) :: y(:)
    real(8), optional :: x(:), z
    if (present(x)) y = y + 2 * x
    if (present(z)) y = y * z
  end subroutine
  function prod(a, b) result(c)
    real(8), intent(in) :: a(:,:), b(:,:)
    real(8), allocatable :: c(:,:)
    c = matmul(a, b)
  end function
  elemental real(8) function twice(x)
    real(8), intent(in) :: x
    twice = 2 * x
  end function
  real(8) function first(x)
    real(8), intent(in) :: x(*)
    first = x(1)
  end function
  subroutine bump(i)
    integer :: i
    i = i + 1
  end subroutine
  subroutine ax(n, a, x, y)
    integer :: n, i
    real(8) :: a, x(n), y(n)
    do i = 1, n
      y(i) = y(i) + a * x(i)
    end do
  end subroutine
  subroutine axg(n, a, x, y)
    integer :: n
    real(8) :: a, x(n), y(n)
    do gi = 1, n
      y(gi) = y(gi) + a * x(gi)
    end do
  end subroutine
  subroutine lb(x, y, k)
    integer :: k, i
    real(8) :: x(k:), y(-1:k+66)
    k = k + 1
    do i = lbound(y,1), ubound(y,1) - k
      y(i) = y(i) + x(i + 4) * size(x)
    end do
    k = k - 1
  end subroutine
  subroutine resh(a, x, y)
    real(8) :: a(20, *), x(30), y(20)
    integer :: i
    do i = 1, 30
      y = y + a(:, i) * x(i)
    end do
  end subroutine
end module
program main
  use m
  implicit none
  type(t), target :: o
  real(8), target :: a(70,70), b(70,70), x(200), y(70), s
  real(8), allocatable :: al(:), am(:,:)
  real(8), pointer :: p(:), q(:,:)
  real(4) :: f(70)
  integer :: i, j, k, n, idx(70)
  call filld(a, 4900, 1); call filld(b, 4900, 2); call filld(x, 200, 3); call filld(y, 70, 4); call filld(g, 100, 5)
  e1 = g; e2(100) = 1; f = y; n = 70
  idx = [(mod(i * 3, 70) + 1, i = 1, 70)]
  e2 = e2 + 2 * e1; call sh(e2)
  call addto(x(2:101), x(1:100)); call addto(x(1:100), x(1:100)); call addto(x(1:100), x(100:1:-1)); call sh(x)
  call useg(g(2:)); call sh(g)
  call opt(y); call opt(y, x(:70)); call opt(y, z=3d0); call sh(y)
  am = prod(a(:30,:), b(:, ::2)); call showd(am, size(am))
  deallocate(am); allocate(am(-3:66, 2:71)); am = matmul(a, b); call showi(1000+lbound(am,1)); call showd(am, size(am))
  am = matmul(am, b); call showd(am, size(am))
  am = transpose(am) + 2 * am; call showd(am, size(am))
  allocate(al(0:69)); al = y; al = al + 2 * x(:70); call showi(1000+lbound(al,1)); al = x; call sh(al)
  al = matmul(a, y); call sh(al); deallocate(al); al = 2 * matmul(y, a(:, 3:)) + x(3:70); call sh(al); call showi(1000+lbound(al,1))
  o%v = y; o%w = matmul(a, transpose(a)); o%p => o%f(2:71); o%f = x(:80); o%s = 2
  o%f(1:70) = o%f(1:70) + o%s * o%p; o%p = o%p + o%s * o%f(1:70); call sh(o%f); call showd(o%w, 4900)
  y(idx) = y(idx) + 2 * x(:70); y = y + 2 * y(idx); y = y + twice(x(:70)); call sh(y)
  y = y + first(y) * x(:70); call sh(y)
  y = y + y(70) * x(:70); y = y - y(1) * x(:70); call sh(y)
  y(2:) = y(2:) * y(1); y(:69) = y(:69) * y(69); call sh(y)
  y = x(:70)
  y(3) = dot_product(y, x(:70)); y(70) = y(70) + sum(y * y); call sh(y)
  s = 2; s = s * dot_product(y, y) + s; s = dot_product(s * y, y) / 1d9; call sh([s])
  f = f + 2 * y; y = y + 2 * f; s = dot_product(f, y); call sh([s]); call sh(y); call shows(f, 70)
  k = dot_product(y, y); call showi(1000 + k)
  a(:, 1) = matmul(a, b(:, 1)); a(2, :) = matmul(a(2, :), b); call showd(a, 4900)
  a = a + spread(a(:, 3), 2, 70) * spread(y, 1, 70); call showd(a, 4900)
  call filld(a, 4900, 1)
  forall (i = 1:70, j = 1:70) a(i, j) = a(i, j) + a(i, 1) * a(1, j)
  forall (i = 2:70, j = 2:70) a(i, j) = a(i, j) + a(i, 1) * a(1, j)
  call showd(a, 4900)
  forall (i = 1:69)
    x(i) = x(i) + 2 * y(i + 1)
    y(i) = y(i) + 2 * x(i + 1)
  end forall
  forall (i = 70:1:-1) y(i) = y(i) + 2 * x(2 * i)
  forall (i = 1:70) y(i) = sum(a(i, :) * y)
  forall (j = 1:69) a(:, j + 1) = a(:, j + 1) + 0.5d0 * a(:, j)
  forall (j = 1:70) a(j:, j) = a(j:, j) + 0.5d0 * a(j, j:)
  forall (j = 1:70) a(:, j) = a(:, j) * a(j, j)
  call sh(x); call sh(y); call showd(a, 4900)
  call filld(a, 4900, 1); call filld(y, 70, 4)
  do j = 2, 70
    a(:, j) = a(:, j) + 0.5d0 * a(:, j - 1)
  end do
  do j = 1, 70
    do k = 1, 70
      b(:, j) = b(:, j) + 0.01d0 * b(:, k) * a(k, j)
    end do
  end do
  do j = 1, 70
    y = y + a(:, j) * y(j) / 100
  end do
  do j = 1, 69
    y(j + 1:) = y(j + 1:) - a(j + 1:, j) * y(j) / 10
  end do
  do j = 1, 70
    y(j:) = y(j:) - a(j:, j) * y(j) / 10
  end do
  call sh(y); call showd(a, 4900); call showd(b, 4900)
  j = 0
  do k = 1, 70
    call bump(j)
    call axg(n, x(j), a(1, j), y)
  end do
  call showi(1000 + j); call showi(1000 + gi); call sh(y)
  do k = 1, 30
    call ax(n, (y(k)), a(:, k), y)
    y = y / 3
  end do
  do k = 1, 30
    call ax(35, x(k), a(k, ::2), y(70:1:-2))
  end do
  k = 2
  do j = 1, 30
    call lb(x(::2), a(1, j), k)
  end do
  do j = 1, 3
    call resh(a(2:11, :), x, b(1, j))
    call resh(a(5, j), x(j::2), y(:40:2))
  end do
  call sh(y); call showd(a, 4900); call showd(b, 4900)
  associate (u => x(1:70), v => x(2:71))
    v = v + 2 * u
    x(3:72) = x(3:72) + 2 * u
  end associate
  q => a(:, :); p => a(3, :)
  q = q + spread(p, 1, 70) * spread(y, 2, 70)
  do concurrent (i = 1:70, j = 1:70, x(i) > 0)
    b(i, j) = b(i, j) + x(i) * y(j)
  end do
  call sh(x); call showd(a, 4900); call showd(b, 4900)
end program
