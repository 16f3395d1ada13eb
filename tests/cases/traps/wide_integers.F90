! expect: gemv
! flags: -fdefault-integer-8 -fdefault-real-8 -DROWS=67
program main
  real :: a(ROWS + 2, 59), x(59), y(ROWS)
  double precision :: wide(100) = 1, total = 0
  call filld(a, int(size(a), 4), 1_4); call filld(x, 59_4, 2_4); call filld(y, int(ROWS, 4), 3_4)
  do j = 1, 59
    do i = 1, ROWS
#if ROWS > 60
      y(i) = y(i) + 0.1 * a(i, j) * x(j)
#else
      y(i) = 0
#endif
    end do
  end do
  do i = 1, 100
    total = total + wide(i) * wide(i)
  end do
  call showd(y, int(ROWS, 4)); call showd([real(total)], 1_4); call showi(int(__LINE__, 4))
end program
