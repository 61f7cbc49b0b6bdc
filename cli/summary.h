/* Packages and models, as text for people. */
#ifndef WN_CLI_SUMMARY_H
#define WN_CLI_SUMMARY_H

#include "cli.h"

/* These take what wn_inspect gives. */
void cli_print_ports(cli_call *call, const json_t *summary);
void cli_print_placement(cli_call *call, const json_t *summary);

/* A table of the nodes. After a long one, or in its place if the NPU has none of them, it sums up
 * why any are on the CPU. Nodes that are not placed are only counted. */
wn_status cli_print_nodes(cli_call *call, const json_t *summary);

/* Inspects a package that was just made, adds that to the result, and prints the gist. */
wn_status cli_show_package(cli_call *call, const char *verb, const char *path,
                           const char *runtime_id);

/* For the text field `key` of an array of objects. A very long one may stick out. */
int cli_column_width(const json_t *rows, const char *key, const char *heading);

#endif
