/* Which of a file's Loop and Scan nodes are sound, and which can be unrolled. */
#ifndef WN_IMPORT_ONNX_LOOPS_H
#define WN_IMPORT_ONNX_LOOPS_H

#include "import/onnx/message.h"
#include "import/onnx/translate.h"

/* Refuses a Loop or a Scan whose inputs and outputs do not fit those of its body. */
wn_status wn_check_loop(const wn_translation *job, const Onnx__GraphProto *body);

/* Turns each loop that cannot be unrolled into a stand-in (import/lacking.h). */
wn_status wn_stand_in_for_loops(wn_graph *graph);

#endif
