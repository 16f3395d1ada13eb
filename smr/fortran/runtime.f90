! The tests of a guard, as dialects/Smr.td defines them. They become private procedures of the module that
! holds a file's plans. Each statement has one line, and is laid out again in the file's own form.
! Those with variables are recursive, so that -fno-automatic leaves them alone.

! How far a view reaches below and above its first element, in elements. `period` is its longest stride,
! and `repeated` how much of the reach is due to that.
type smr_reach
  integer(8) :: below, above, period, repeated
  logical :: measurable
end type

contains

pure type(smr_reach) function smr_point()
  smr_point = smr_reach(0, 0, 0, 0, .true.)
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
    if (length > 1 .and. abs(stride) > reach%period) then
      smr_along%period = abs(stride)
      smr_along%repeated = abs((length - 1) * stride)
    end if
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

! In elements, along one dimension. It is 0 if that is not a whole number, and `otherwise` for one element.
pure recursive integer(8) function smr_stride(first, last, length, bytes, otherwise)
  type(c_ptr), value :: first, last
  integer(8), value :: length, bytes, otherwise
  integer(8) :: distance
  distance = smr_distance(first, last)
  smr_stride = otherwise
  if (distance == (length - 1) * bytes * otherwise) return
  smr_stride = distance / ((length - 1) * bytes)
  if (distance /= (length - 1) * bytes * smr_stride) smr_stride = 0
end function

pure recursive logical function smr_disjoint(a, a_bytes, a_reach, b, b_bytes, b_reach)
  type(c_ptr), value :: a, b
  integer(8), value :: a_bytes, b_bytes
  type(smr_reach), intent(in) :: a_reach, b_reach
  integer(8) :: distance, a_length, b_length, period
  smr_disjoint = a_reach%measurable .and. b_reach%measurable
  if (.not. smr_disjoint) return
  distance = smr_distance(a, b) + b_reach%below * b_bytes - a_reach%below * a_bytes
  a_length = (a_reach%above - a_reach%below + 1) * a_bytes
  b_length = (b_reach%above - b_reach%below + 1) * b_bytes
  if (distance >= a_length .or. distance <= -b_length) return
  period = max(a_reach%period * a_bytes, b_reach%period * b_bytes)
  smr_disjoint = period > 0
  if (.not. smr_disjoint) return
  if (a_reach%period * a_bytes == period) a_length = a_length - a_reach%repeated * a_bytes
  if (b_reach%period * b_bytes == period) b_length = b_length - b_reach%repeated * b_bytes
  distance = modulo(distance, period)
  smr_disjoint = distance >= a_length .and. distance + b_length <= period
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
