/* The graph IR: nodes in execution order, joined by values that are written once.
 *
 * Every operator has the meaning, inputs and attributes of its newest ONNX version; the importer
 * upgrades older forms. A graph is *specialised* (compiler/passes/specialise.h) when every value
 * has a type and a fixed shape. Engines and rewrites take specialised graphs only.
 *
 * Everything lives in the graph's arena. Functions that build do not return a status. If memory
 * runs out they return NULL and mark the graph as failed, and they all accept that NULL again, so
 * one wn_graph_tidy at the end reports it. Check a pointer only before reading through it. */
#ifndef WN_GRAPH_GRAPH_H
#define WN_GRAPH_GRAPH_H

#include "base/tensor.h"
#include "graph/ops.h"

typedef struct wn_graph wn_graph;
typedef struct wn_node wn_node;
typedef struct wn_slot wn_slot;

/* real = scale * (stored - zero_point). With a count above 1 there is a pair per index of `axis`.
 * A node on such values means: dequantise, apply the operator exactly, and round once to the
 * output's scale, ties to even. */
typedef struct {
    size_t count; /* 0: the value is not quantised */
    int axis;
    const float *scales;
    const int32_t *zero_points;
} wn_quant;

typedef struct {
    const char *name; /* unique within its graph */
    wn_type type;
    wn_shape shape;
    wn_quant quant;
    const void *data;                     /* a constant's elements, never written; else NULL */
    wn_node *producer;                    /* NULL for inputs and constants */
    const char *symbols[WAVENN_MAX_RANK]; /* names of a port's open dimensions, where it has any */
    size_t id;                            /* its index in graph->values, for side tables */

    /* As of the last wn_graph_tidy. */
    size_t uses;       /* by nodes, and as an output of the graph */
    wn_node *consumer; /* its last reader */

    /* Where it has been put, among nodes' inputs and among the graph's outputs. With these an edit
     * costs what it changes, and not the size of the graph. They are graph/slots.c's own. */
    wn_slot *readers, *ports;
} wn_value;

typedef enum {
    WN_ATTR_INTS,
    WN_ATTR_FLOATS,
    WN_ATTR_TEXTS,
    WN_ATTR_TENSOR,
    WN_ATTR_GRAPH
} wn_attr_kind;

/* A single number or text is a list of one. */
typedef struct {
    const char *name;
    wn_attr_kind kind;
    size_t count;
    union {
        const int64_t *ints;
        const float *floats;
        const char *const *texts;
        const wn_tensor *tensor;
        wn_graph *graph; /* owned by the arena of the node's graph */
    };
} wn_attr;

struct wn_node {
    const char *name;
    wn_op op;
    wn_value *const *inputs; /* an omitted optional one is NULL; see wn_node_set_input */
    wn_value **outputs;
    size_t input_count, output_count;
    wn_attr *attrs;
    size_t attr_count;
    size_t *origins; /* the source nodes whose work it does, as indices into graph->sources */
    size_t origin_count, origin_bound; /* the origins are all below the bound */
    wn_node *previous, *next;
    bool in_graph; /* false in a draft, which may live on the stack */
};

/* A node of the model as the user exported it. Reports speak of these. */
typedef struct {
    const char *name, *op;
} wn_source;

struct wn_graph {
    wn_arena arena;
    wn_node *first, *last;
    wn_value **inputs, **values; /* grown by WN_APPEND */
    wn_value *const *outputs;    /* see wn_graph_set_output */
    size_t input_count, output_count, value_count;
    size_t parameter_count; /* of a loop's body; see graph/control.h */
    wn_source *sources;
    size_t source_count;
    wn_tensors attachments; /* what travels with a model and no node reads, such as a filter bank */
    const struct wn_tail *tail; /* what follows a specialised graph, or NULL; see graph/tail.h */
    wn_node *cursor;            /* see wn_graph_edit_at */
    size_t serial;              /* for making names */
    wn_status failure;          /* the first failure of a building function */
};

/* The loop's body may remove `node`, and may insert before it. */
#define WN_EACH_NODE(node, graph)                                                                  \
    for (wn_node *node = (graph)->first, *node##_next; /* NOLINT(bugprone-macro-parentheses) */    \
         (node) && (node##_next = (node)->next, true); (node) = node##_next)

/* The graph is freed with `owner`. */
wn_status wn_graph_create(wn_arena *owner, wn_graph **out_graph);

/* Copies the structure. Constants' data, names and attribute payloads are shared, so `graph` must
 * outlive the copy. */
wn_status wn_graph_clone(wn_arena *owner, const wn_graph *graph, wn_graph **out_copy);

/* Ends an edit: reports a failure of the building functions, removes the nodes and constants that
 * no output needs, numbers the values again and counts their uses. */
wn_status wn_graph_tidy(wn_graph *graph);

/* Keeps the first failure for wn_graph_tidy, and returns whether the graph is still sound. */
bool wn_graph_note(wn_graph *graph, wn_status status);

/* Zeroed memory that lives as long as the graph. */
void *wn_graph_alloc(wn_graph *graph, size_t count, size_t size);

/* A copy of `name` for a node or value, or a new name for NULL. */
const char *wn_graph_name(wn_graph *graph, const char *name);
bool wn_name_is_made_up(const char *name);

/* Values. The name is copied; NULL makes one up. */
wn_value *wn_graph_value(wn_graph *graph, const char *name, wn_type type, wn_shape shape);
wn_value *wn_graph_input(wn_graph *graph, const char *name, wn_type type, wn_shape shape);
void wn_graph_output(wn_graph *graph, wn_value *value);
void wn_graph_set_output(wn_graph *graph, size_t index, wn_value *value);
bool wn_graph_is_output(const wn_graph *graph, const wn_value *value);
wn_value *wn_graph_find(const wn_graph *graph, const char *name); /* NULL if absent */

/* Constants. The data is copied; NULL gives zeros. */
wn_value *wn_graph_constant(wn_graph *graph, wn_type type, wn_shape shape, const void *data);
wn_value *wn_graph_ints(wn_graph *graph, const int64_t *ints, size_t count); /* int64 [count] */

/* Its name, type, shape and constant data. */
wn_tensor wn_value_tensor(const wn_value *value);

/* New nodes go before `node` and inherit its origins. With NULL they go last. */
void wn_graph_edit_at(wn_graph *graph, wn_node *node);

/* A new node whose outputs are new values of unknown type and shape. graph/build.h is handier.
 * The inputs must be this graph's; with NULL they are all omitted. */
wn_node *wn_graph_node(wn_graph *graph, wn_op op, wn_value *const *inputs, size_t input_count,
                       size_t output_count);

void wn_graph_remove(wn_graph *graph, wn_node *node);
void wn_graph_move_last(wn_graph *graph, wn_node *node);

/* Makes every node that reads `old` read `replacement`, but for the one that computes that. */
void wn_graph_redirect(wn_value *old, wn_value *replacement);

/* The same for the graph's outputs too. They keep their names, through an Identity if need be. A
 * replacement with a made-up name takes the old one, so that it can still be compared with the
 * source model. It must be computed before the readers, and not from `old`. */
void wn_graph_replace(wn_graph *graph, wn_value *old, wn_value *replacement);

/* NULL past the end, as for an omitted one. */
wn_value *wn_node_input(const wn_node *node, size_t index);

/* Extends the list with omitted inputs if it is too short. */
void wn_node_set_input(wn_graph *graph, wn_node *node, size_t index, wn_value *value);

/* Records that `node` now does the work of that source node, or of `absorbed`, too. */
wn_status wn_node_add_origin(wn_graph *graph, wn_node *node, size_t origin);
void wn_node_absorb(wn_graph *graph, wn_node *node, const wn_node *absorbed);

/* Attributes. One of another kind than is asked for counts as absent. */
const wn_attr *wn_node_attr(const wn_node *node, const char *name, wn_attr_kind kind);
int64_t wn_node_int(const wn_node *node, const char *name, int64_t fallback);
int64_t wn_node_int_at(const wn_node *node, const char *name, size_t index, int64_t fallback);
float wn_node_float(const wn_node *node, const char *name, float fallback);
const char *wn_node_text(const wn_node *node, const char *name, const char *fallback);

/* Adds or replaces. The name and the payload are copied, except for a graph. */
void wn_node_set(wn_graph *graph, wn_node *node, wn_attr attr);
void wn_node_unset(wn_node *node, const char *name);

#define WN_LIST(type, ...) (sizeof((type[]){__VA_ARGS__}) / sizeof(type))
#define WN_INTS(key, ...)                                                                          \
    ((wn_attr){key, WN_ATTR_INTS, WN_LIST(int64_t, __VA_ARGS__), .ints = (int64_t[]){__VA_ARGS__}})
#define WN_INT_ARRAY(key, array, length) ((wn_attr){key, WN_ATTR_INTS, length, .ints = (array)})
#define WN_FLOAT(key, number) ((wn_attr){key, WN_ATTR_FLOATS, 1, .floats = (float[]){number}})
#define WN_TEXT(key, text) ((wn_attr){key, WN_ATTR_TEXTS, 1, .texts = (const char *[]){text}})

/* The node of the exported model that messages name for a rewritten one. */
wn_source wn_node_source(const wn_graph *graph, const wn_node *node);

/* Says in which node a failure happened: "node 'conv1' (Conv): ...". */
wn_status wn_at_node(wn_status status, const wn_node *node);

#endif
