! expect: gemm gemv axpy dot
module algebra
  type :: point
    real(8) :: u, v
    real(4) :: weight, unused
  end type
contains
  pure subroutine multiply(a, b, c)
    real(8), intent(in) :: a(:, :), b(0:, :)
    real(8), intent(inout) :: c(:, :)
    do j = 1, size(c, 2)
      c(:, j) = c(:, j) / 2
      do k = 1, size(a, 2)
        do i = 1, size(c, 1)
          c(i, j) = c(i, j) + a(i, k) * b(k - 1, j)
        end do
      end do
    end do
  end subroutine
  pure function applied(a, x) result(y)
    real(8), intent(in) :: a(:, :), x(:)
    real(8) :: y(size(a, 1))
    y = matmul(a, x)
  end function
  subroutine add(x, y)
    real(8), target :: x(:), y(:)
    do i = 1, size(y)
      y(i) = y(i) + 0.5d0 * x(i)
    end do
  end subroutine
  subroutine flat(n, a, x, y)
    real(8) :: a(:), x(:), y(:)
    do j = 1, n
      do i = 1, n
        y(i) = y(i) + a(i + (j - 1) * n) * x(j)
      end do
    end do
  end subroutine
end module
program main
  use algebra
  real(8), target :: w(90, 80), v(1200), x(90)
  real(8), pointer :: p(:), q(:, :), r(:)
  type(point), target :: points(80)
  call filld(w, size(w), 1); call filld(v, size(v), 2); call filld(x, 90, 3); points%u = x(:80); points%v = v(:80)
  call multiply(w(:31, :17), w(2:18, 30:74:2), w(40:70, 3:25))
  call showi(1) ! gemm
  call multiply(w(:61:2, :17), w(2:18, 20:42), w(40:70, 53:75))
  call multiply(transpose(w(:17, :31)), w(2:18, 42:20:-1), w(40:70, 53:75))
  call showi(2) ! none
  call showd(applied(w(3:, ::2), w(7, 41:)), 88)
  call showi(3) ! gemv
  call add(w(1, :), w(2, :))
  call showi(4) ! axpy
  call add(v(1:300:3), v(4:303:3))
  call add(v(300:1:-3), v(301:400))
  call showi(5) ! none
  call flat(30, v(:900), x(:30), x(41:70))
  call showi(6) ! gemv
  p => points%v; q => w(2:81, 80:1:-1)
  call add(points%u, p)
  x(1) = dot_product(p, q(:, 3))
  call showi(7) ! any
  q(1:10, 1:100) => v
  r => v(1001::2)
  x(2) = sum(r * q(4, :))
  call showi(8) ! dot
  call showd(w, size(w)); call showd(v, size(v)); call showd(x, 90); call showd(points%v, 80)
end program
