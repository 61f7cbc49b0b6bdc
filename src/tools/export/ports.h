/* What ports.json says of an NBG's ports, and of all that a session does between those and the
 * model's. docs/export.md explains the fields. */
#ifndef WN_TOOLS_EXPORT_PORTS_H
#define WN_TOOLS_EXPORT_PORTS_H

#include "package/package.h"
#include "package/program.h"
#include "plan/nbg.h"

/* For a program with one NPU partition, which `nbg` is of. Work on the host that it cannot state
 * is WAVENN_UNSUPPORTED. */
wn_status wn_export_ports(const wn_package *package, const wn_program *program, const wn_nbg *nbg,
                          json_t *document);

#endif
