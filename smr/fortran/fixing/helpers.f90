! The parts of the module that smr fix adds to a file, which gets only those that it uses.
! Blank lines divide them. Each statement has one line, and is laid out again in the file's own form.
! Procedures are recursive so that -fno-automatic leaves their variables alone.

! The kind of the integers that the BLAS library takes.
integer, parameter :: blas_int = c_int

! Memory that a loop touches, in bytes. It consists of bands that start every `period` bytes.
type region
  integer(int64) :: element, start, length, period, band
  logical :: is_known
end type

pure recursive function address(x)
  class(*), target, intent(in) :: x
  type(c_ptr) :: address
  address = c_null_ptr
  select type (x)
  type is (real(real32))
    address = c_loc(x)
  type is (real(real64))
    address = c_loc(x)
  type is (complex(real32))
    address = c_loc(x)
  type is (complex(real64))
    address = c_loc(x)
  type is (integer(int8))
    address = c_loc(x)
  type is (integer(int16))
    address = c_loc(x)
  type is (integer(int32))
    address = c_loc(x)
  type is (integer(int64))
    address = c_loc(x)
  end select
end function

pure recursive function to_integer(x)
  class(*), intent(in) :: x
  integer(int64) :: to_integer
  to_integer = 0
  select type (x)
  type is (integer(int32))
    to_integer = x
  type is (integer(int64))
    to_integer = x
  end select
end function

pure recursive function blas_integer(x)
  class(*), intent(in) :: x
  integer(blas_int) :: blas_integer
  blas_integer = int(to_integer(x), blas_int)
end function

pure recursive function to_real(x)
  class(*), intent(in) :: x
  real(real64) :: to_real
  to_real = 0
  select type (x)
  type is (real(real32))
    to_real = x
  type is (real(real64))
    to_real = x
  end select
end function

pure recursive function to_complex(x)
  class(*), intent(in) :: x
  complex(real64) :: to_complex
  to_complex = 0
  select type (x)
  type is (complex(real32))
    to_complex = x
  type is (complex(real64))
    to_complex = x
  end select
end function

pure recursive function is_FAMILYBITS(x)
  class(*), intent(in) :: x
  logical :: is_FAMILYBITS
  is_FAMILYBITS = .false.
  select type (x)
  type is (FAMILY(realBITS))
    is_FAMILYBITS = .true.
  end select
end function

! It reads the bits, so that -ffast-math cannot remove the test.
elemental function is_finite(x)
  real(real64), intent(in) :: x
  logical :: is_finite
  is_finite = ibits(transfer(x, 0_int64), 52, 11) /= 2047
end function

elemental function has_finite_parts(z)
  complex(real64), intent(in) :: z
  logical :: has_finite_parts
  has_finite_parts = is_finite(real(z)) .and. is_finite(aimag(z))
end function

! Of `count` elements in a row, or 0 if they do not lie a whole number of elements apart.
pure recursive function stride(first, last, count)
  class(*), target, intent(in) :: first, last
  integer, intent(in) :: count
  integer(int64) :: stride, distance, packed
  stride = 1
  if (count == 1) return
  distance = transfer(address(last), 0_c_intptr_t) - transfer(address(first), 0_c_intptr_t)
  packed = (count - 1_int64) * storage_size(first) / 8
  stride = 0
  if (packed <= 0) return
  if (mod(distance, packed) == 0) stride = distance / packed
end function

! As `/`, about which a compiler warns where both sides are constant.
pure recursive function quotient(a, b)
  class(*), intent(in) :: a, b
  integer(int64) :: quotient
  quotient = 0
  if (to_integer(b) /= 0) quotient = to_integer(a) / to_integer(b)
end function

pure recursive function scalar(x)
  class(*), target, intent(in) :: x
  type(region) :: scalar
  scalar%element = storage_size(x) / 8
  scalar%start = transfer(address(x), 0_c_intptr_t)
  scalar%length = scalar%element
  scalar%period = 0
  scalar%band = scalar%element
  scalar%is_known = scalar%start /= 0
end function

! `count` copies of a region, each `step` elements after the last.
pure recursive function repeated(part, count, step)
  type(region), intent(in) :: part
  class(*), intent(in) :: count, step
  type(region) :: repeated
  integer(int64) :: more, inc, reach
  more = to_integer(count) - 1
  inc = to_integer(step)
  repeated = part
  if (more < 0 .or. abs(real(more, real64) * real(inc, real64)) > 2.0_real64**54) then
    repeated%is_known = .false.
  else if (more > 0) then
    reach = more * inc * part%element
    repeated%start = part%start + min(reach, 0_int64)
    repeated%length = part%length + abs(reach)
    repeated%period = max(part%period, abs(inc) * part%element)
    repeated%band = merge(part%length, part%band + abs(reach), repeated%period > part%period)
  end if
end function

pure recursive function vector(first, count, step)
  class(*), target, intent(in) :: first
  class(*), intent(in) :: count, step
  type(region) :: vector
  vector = repeated(scalar(first), count, step)
end function

pure recursive function matrix(first, rows, columns, ld)
  class(*), target, intent(in) :: first
  class(*), intent(in) :: rows, columns, ld
  type(region) :: matrix
  matrix = repeated(vector(first, rows, 1), columns, ld)
end function

! Whether a region certainly shares no byte with the others. Blocks of one matrix may interleave.
pure recursive function apart(a, others)
  type(region), intent(in) :: a, others(:)
  logical :: apart
  type(region) :: b
  integer(int64) :: gap, period
  integer :: i
  apart = .false.
  ! smr: ignore
  do i = 1, size(others)
    b = others(i)
    if (.not. (a%is_known .and. b%is_known)) return
    gap = b%start - a%start
    if (gap >= a%length .or. gap <= -b%length) cycle
    period = max(a%period, b%period)
    if (period == 0) return
    gap = modulo(gap, period)
    if (gap < merge(a%band, a%length, a%period == period)) return
    if (gap + merge(b%band, b%length, b%period == period) > period) return
  end do
  apart = .true.
end function

! Whether every sum of `start` and up to `count - 1` times each step lies from `low` to `high`.
pure recursive function within(low, high, start, counts, steps)
  integer(int64), intent(in) :: low, high, start, counts(:), steps(:)
  logical :: within
  ! smr: ignore
  block
    within = all(counts > 0 .and. abs(real(counts - 1, real64) * real(steps, real64)) <= 2.0_real64**54)
    if (within) within = low - sum(min((counts - 1) * steps, 0_int64)) <= start
    if (within) within = start <= high - sum(max((counts - 1) * steps, 0_int64))
  end block
end function
