/* The driver keeps its objects in one list, and walks that for each parameter of each node. Where
 * the list's links lie among its large blocks, a plan of thousands of calls takes it many minutes.
 * So the simulator's allocations of a link's size can be packed together, where the cache holds
 * them. */
#ifndef WN_WORKER_CELLS_H
#define WN_WORKER_CELLS_H

#include <stdbool.h>
#include <stddef.h>

enum { CELL_BYTES = 24 }; /* a link: three pointers */

/* Until this is called there are no cells. It must not race with an allocation. */
void cells_open(void);

/* NULL if there is none, or if the size is not a cell's. */
void *cells_take(size_t size);

bool cells_hold(const void *memory);
void cells_give_back(void *memory);

#endif
