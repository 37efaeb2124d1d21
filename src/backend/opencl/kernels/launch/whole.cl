// What goes before the templates of a kernel that is launched by itself.

#define SCOPE KERNEL_NAME
#define FIRST_GROUP 0

#define KERNEL \
  __kernel __attribute__((reqd_work_group_size(WORK_ITEMS, 1, 1))) void KERNEL_NAME(PARAMETERS)

// A template that needs local memory gathers it in a struct, OWN(Locals).
#define DECLARE_LOCALS __local OWN(Locals) locals[1]

// A kernel leaves only through EXIT, at its end too. See status.h.
#define EXIT          \
  do {                \
    sign_off(status); \
    return;           \
  } while (0)
