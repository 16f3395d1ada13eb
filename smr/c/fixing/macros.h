/* The macros that fixed files may need. Each paragraph is copied whole, and uses only earlier ones. */

/* Whether two pieces of code are the same once their macros are expanded. */
#define SMR_QUOTE(code) #code
#define SMR_SAME(a, b) (__builtin_strcmp(SMR_QUOTE((a)), SMR_QUOTE((b))) == 0)

/* Whether a type, or that of an expression, is the given one. */
#ifdef __cplusplus
#define SMR_IS(x, type) __is_same(const __typeof__(x), const __typeof__(type))
#else
#define SMR_IS(x, type) __builtin_types_compatible_p(__typeof__(x), type)
#endif

/* Whether a macro is a constant of the type, and needs no parentheses. */
#define SMR_IS_CONSTANT(x, type) \
  (SMR_IS(x, type) && __builtin_constant_p(x) && sizeof((short)x) == 2)

#define SMR_LENGTH(array) ((int)((long)sizeof(array) / (long)sizeof(array)[0]))

#define SMR_OBJECT(x) &(x), sizeof *&(x), smr_fix_point()

#define SMR_VECTOR(x, n, step) x, sizeof *(x), smr_fix_vector(n, step)

#define SMR_MATRIX(a, m, n, ld) a, sizeof *(a), smr_fix_matrix(m, ld, n, 1)

#define SMR_REALS(x, n, step) x, sizeof *(x), 1, 1, 0, 1, 0, n, step, 0

/* Binds a name to a library's function, so that no header can conflict with it. */
#define SMR_PREFIX(text) #text
#define SMR_LABEL(prefix, name) __asm__(SMR_PREFIX(prefix) name)
#define SMR_SYMBOL(name) SMR_LABEL(__USER_LABEL_PREFIX__, name)

#define SMR_HELPER static __inline__ __attribute__((__unused__))
