! The part of runtime.f90 that depends on the type of a number. It is copied for each type that a plan needs,
! with real or complex for FAMILY, and 4 or 8 for KIND.

! Read as bits, so that -ffinite-math-only cannot remove a test. It is that of the larger part.
pure integer(KIND) function smr_exponent_FAMILYKIND(x)
  FAMILY(KIND), value :: x
  integer, parameter :: first = digits(0.0_KIND) - 1, bits = 8 * KIND - 1 - first
  smr_exponent_FAMILYKIND = ibits(transfer(real(x, KIND), 0_KIND), first, bits)
  smr_exponent_FAMILYKIND = max(smr_exponent_FAMILYKIND, ibits(transfer(aimag(cmplx(x, kind=KIND)), 0_KIND), first, bits))
end function

! `layout` holds a length and a stride for each dimension.
pure recursive function smr_finite_FAMILYKIND(x, start, layout, growth) result(finite)
  FAMILY(KIND), intent(in) :: x(0:*)
  integer(8), intent(in) :: start, layout(:), growth
  integer(8) :: at, inner(size(layout) - 2), last
  logical :: finite
  finite = .true.
  last = size(layout)
  inner = layout(3:)
  if (last == 2) then
    do at = 0, layout(1) - 1
      if (smr_exponent_FAMILYKIND(x(start + at * layout(2))) == 2 * maxexponent(0.0_KIND) - 1) finite = .false.
    end do
  else if (last == 4 .and. growth == 0 .and. abs(layout(2)) < abs(layout(last))) then
    finite = smr_finite_FAMILYKIND(x, start, [inner, layout(:2)], growth)
  else
    do at = 0, layout(1) - 1
      if (finite) finite = smr_finite_FAMILYKIND(x, start + at * layout(2), inner, growth)
      if (last == 4) inner(1) = inner(1) + growth
    end do
  end if
end function

pure recursive logical function smr_invertible_FAMILYKIND(x, start, length, stride)
  FAMILY(KIND), intent(in) :: x(0:*)
  integer(8), value :: start, length, stride
  integer(8) :: at
  smr_invertible_FAMILYKIND = .true.
  do at = 0, length - 1
    if (smr_exponent_FAMILYKIND(x(start + at * stride)) == 0) smr_invertible_FAMILYKIND = .false.
  end do
end function

! Fortran's own product would make the factor complex, and so spread a NaN to the other part.
pure complex(KIND) function smr_scale_FAMILYKIND(factor, x)
  real(KIND), value :: factor
  FAMILY(KIND), value :: x
  smr_scale_FAMILYKIND = cmplx(factor * real(x, KIND), factor * aimag(cmplx(x, kind=KIND)), KIND)
end function
