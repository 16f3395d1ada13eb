/* A private member that an inlined accessor reads. The size shows that the compiler lays the class
   out as libclang did. */
template <class smr_type, long smr_offset, unsigned long smr_size, class smr_owner>
static inline smr_type &smr_member(const smr_owner &owner) {
  (void)sizeof(char[sizeof(smr_owner) == smr_size ? 1 : -1]);
  return *(smr_type *)((char *)__builtin_addressof(owner) + smr_offset);
}
