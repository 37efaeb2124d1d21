// In place of whole.cl, for a kernel that is a link of chain.cl, and so only a function.

#define SCOPE KERNEL_NAME
#define FIRST_GROUP 0
#define KERNEL INLINE void KERNEL_NAME(PARAMETERS, __local void* all_locals)
#define DECLARE_LOCALS __local OWN(Locals)* const locals = all_locals
#define EXIT return
