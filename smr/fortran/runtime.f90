! The tests of a guard, as dialects/Smr.td defines them. They become private procedures of the module that
! holds a file's plans. Each statement has one line, and is laid out again in the file's own form.

! How far a view reaches below and above its first element, in elements.
type smr_reach
  integer(8) :: below, above
  logical :: measurable
end type

contains

pure type(smr_reach) function smr_point()
  smr_point = smr_reach(0, 0, .true.)
end function

pure type(smr_reach) function smr_along(length, stride, reach)
  integer(8), value :: length, stride
  type(smr_reach), intent(in) :: reach
  smr_along = reach
  if (length < 1 .or. abs((real(length, 8) - 1) * real(stride, 8)) > 2.0_8**54) then
    smr_along%measurable = .false.
  else
    smr_along%below = reach%below + min((length - 1) * stride, 0_8)
    smr_along%above = reach%above + max((length - 1) * stride, 0_8)
  end if
end function

pure type(smr_reach) function smr_vector(length, stride)
  integer(8), value :: length, stride
  smr_vector = smr_along(length, stride, smr_point())
end function

pure type(smr_reach) function smr_matrix(rows, row_stride, columns, stride)
  integer(8), value :: rows, row_stride, columns, stride
  smr_matrix = smr_along(rows, row_stride, smr_vector(columns, stride))
end function

pure logical function smr_measurable(reach)
  type(smr_reach), intent(in) :: reach
  smr_measurable = reach%measurable
end function

pure integer(8) function smr_distance(a, b)
  type(c_ptr), value :: a, b
  smr_distance = transfer(b, 0_8) - transfer(a, 0_8)
end function

pure logical function smr_disjoint(a, a_bytes, a_reach, b, b_bytes, b_reach)
  type(c_ptr), value :: a, b
  integer(8), value :: a_bytes, b_bytes
  type(smr_reach), intent(in) :: a_reach, b_reach
  logical :: after, before
  after = smr_distance(a, b) >= (a_reach%above + 1) * a_bytes - b_reach%below * b_bytes
  before = smr_distance(a, b) <= a_reach%below * a_bytes - (b_reach%above + 1) * b_bytes
  smr_disjoint = a_reach%measurable .and. b_reach%measurable .and. (after .or. before)
end function

pure logical function smr_within(low, high, start, reach)
  integer(8), value :: low, high, start
  type(smr_reach), intent(in) :: reach
  smr_within = reach%measurable .and. low - reach%below <= start .and. start <= high - reach%above
end function

! Whether one of two dimensions of a measurable view steps over all of the other.
pure logical function smr_nested(a_length, a_stride, b_length, b_stride)
  integer(8), value :: a_length, a_stride, b_length, b_stride
  smr_nested = a_length == 1 .or. b_length == 1 .or. abs(a_stride) >= abs(b_stride) * b_length
  smr_nested = smr_nested .or. abs(b_stride) >= abs(a_stride) * a_length
end function

! `layout` holds a length and a stride for each dimension. The exponent is read as bits, so that
! -ffinite-math-only cannot remove the test.
pure recursive function smr_finite4(x, start, layout) result(finite)
  real(4), intent(in) :: x(0:*)
  integer(8), intent(in) :: start, layout(:)
  integer(8) :: at
  logical :: finite
  finite = .true.
  do at = 0, layout(1) - 1
    if (size(layout) > 2) then
      finite = smr_finite4(x, start + at * layout(2), layout(3:))
    else
      finite = ibits(transfer(x(start + at * layout(2)), 0_4), 23, 8) /= 255
    end if
    if (.not. finite) return
  end do
end function

pure recursive function smr_finite8(x, start, layout) result(finite)
  real(8), intent(in) :: x(0:*)
  integer(8), intent(in) :: start, layout(:)
  integer(8) :: at
  logical :: finite
  finite = .true.
  do at = 0, layout(1) - 1
    if (size(layout) > 2) then
      finite = smr_finite8(x, start + at * layout(2), layout(3:))
    else
      finite = ibits(transfer(x(start + at * layout(2)), 0_8), 52, 11) /= 2047
    end if
    if (.not. finite) return
  end do
end function
