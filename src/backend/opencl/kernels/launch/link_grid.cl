// A link of chain.cl has a grid of its own. Its first parameter gives the work-group's place in
// that, and then the grid's size.

#define get_group_id(axis) ((size_t)place.lo.s##axis)
#define get_num_groups(axis) ((size_t)place.hi.s##axis)
#define get_global_offset(axis) 0
#define get_global_id(axis) (get_group_id(axis) * WORK_ITEMS + get_local_id(axis))
