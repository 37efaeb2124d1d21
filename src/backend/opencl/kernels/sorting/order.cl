// The order of keys. NaN is larger than any number.

INLINE bool OWN(is_less)(const Value a, const Value b) { return a < b || (b != b && a == a); }

#define IS_AHEAD(a, b) (TAKES_LARGEST ? OWN(is_less)(b, a) : OWN(is_less)(a, b))
