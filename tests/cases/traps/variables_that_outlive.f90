! expect: dot
module state
  real(8) :: x(200), y(200), a(203, 150), kept
contains
  subroutine saved
    real(8) :: t = 0
    call showd([t], 1)
    do j = 1, 150
      t = 0
      do i = 1, 200
        t = t + a(i, j) * x(i)
      end do
      y(j) = t
    end do
  end subroutine
  subroutine aliased
    real(8) :: t
    associate (other => t)
      do j = 1, 150
        t = 0
        do i = 1, 200
          t = t + a(i, j) * x(i)
        end do
        y(j) = t
      end do
      call showd([other], 1)
    end associate
  end subroutine
  subroutine jumping
    k = 0
    i = 7
5   if (k > 0) then
      call showi(i)
      return
    end if
    k = 1; do i = 1, 100; kept = kept + x(i) * y(i); end do; goto 5
  end subroutine
  subroutine leaving
    rounds: do k = 1, 3
      do i = 1, 100
        kept = kept + x(i) * y(i)
      end do
      if (k == 2) exit rounds
      i = 0
    end do rounds
    call showi(i)
  end subroutine
end module
program main
  use state
  next(k) = m + k
  call filld(x, 200, 1); call filld(y, 200, 2); call filld(a, size(a), 3)
  kept = 0
  call saved; call saved; call aliased; call jumping; call leaving
  do m = 1, 90
    kept = kept + x(m) * y(m)
  end do
  call showi(next(1))
  do l = 1, 199, 2
    kept = kept + x(l) * y(l)
  end do
  call inner
  n = 100
  do i = 1, n
    n = n - 1
    kept = kept + x(i) * y(i)
  end do
  call showi(n); call showd([kept], 1); call showd(y, 200)
contains
  subroutine inner
    call showi(l)
  end subroutine
end program
