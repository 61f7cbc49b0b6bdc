/* From a graph to what runs: rewrites, then partitions, each for the NPU or for the CPU.
 *
 * A recipe is the JSON object that a package records. With the source graph it decides the program
 * to the byte, with no device:
 *
 *     {"target": "wave", "rewrites": [...], "cpu_nodes": [{"name": ..., "reason": ...}]}
 *
 * A node in "cpu_nodes" goes by the name of its first output in the rewritten graph. */
#ifndef WN_COMPILER_NPU_PROGRAM_H
#define WN_COMPILER_NPU_PROGRAM_H

#include "base/json.h"
#include "package/program.h"

/* Starts a recipe with no rewrites. It is owned by `arena`. */
wn_status wn_recipe_create(wn_arena *arena, const wn_target *target, json_t **out_recipe);

/* Appends to a list of rewrites those that bring a float graph to the forms that the NPU takes, and
 * that are best done before it is quantised. */
wn_status wn_rewrites_add_simplify(json_t *list, const wn_graph *graph);

/* Appends the rewrites that fit a graph to the chip: all that pay, or only those it must have. */
wn_status wn_recipe_add_lowering(json_t *recipe, const wn_graph *graph, bool optimise);

/* `graph` is specialised. It is not changed, and must outlive the program. */
wn_status wn_program_build(wn_arena *owner, const wn_graph *graph, const json_t *recipe,
                           wn_program **out_program);

/* The same without the NPU's plans and ports: enough to say where each node would run. */
wn_status wn_program_place(wn_arena *owner, const wn_graph *graph, const json_t *recipe,
                           wn_program **out_program);

#endif
