/* A bare model that branches on its input is planned once. */
#include "session/host.h"
#include "support/testing.h"

static wn_value *apply(wn_graph *graph, wn_op op, wn_value *const *inputs, size_t count) {
    wn_node *node = wn_graph_node(graph, op, inputs, count, 1);
    require(node);
    return node->outputs[0];
}

static wn_attr branch(wn_arena *arena, const char *name, wn_op op) {
    wn_graph *graph;
    assert_ok(wn_graph_create(arena, &graph));
    wn_value *x = wn_graph_input(graph, NULL, WAVENN_F32, WN_SHAPE(1));
    wn_graph_output(graph, apply(graph, op, &x, 1));
    assert_ok(wn_graph_tidy(graph));
    return (wn_attr){name, WN_ATTR_GRAPH, 1, .graph = graph};
}

static void one_plan_serves_every_score(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    wn_graph *graph;
    assert_ok(wn_graph_create(&arena, &graph));
    wn_value *x = wn_graph_input(graph, "x", WAVENN_F32, WN_SHAPE(1));
    wn_value *zero = wn_graph_constant(graph, WAVENN_F32, WN_SHAPE(1), NULL);
    wn_value *positive = apply(graph, WN_OP_Greater, (wn_value *[]){x, zero}, 2);
    wn_value *y = apply(graph, WN_OP_If, (wn_value *[]){positive, x, x}, 3);
    wn_node_set(graph, y->producer, branch(&arena, "then_branch", WN_OP_Sqrt));
    wn_node_set(graph, y->producer, branch(&arena, "else_branch", WN_OP_Neg));
    wn_graph_output(graph, y);
    assert_ok(wn_graph_tidy(graph));

    wn_host *host;
    const wn_graph *planned = NULL;
    assert_ok(wn_host_create(&arena, (wn_host_options){graph}, &host));
    for (int root = -3; root <= 3; root++) {
        float score = (float)(root > 0 ? root * root : root);
        wn_tensor input = {"x", WAVENN_F32, WN_SHAPE(1), &score};
        assert_ok(wn_host_load(host, (wn_tensors){&input, 1}));
        assert_ok(wn_host_run(host));
        assert_float_equal(*(float *)wn_host_outputs(host).items->data, WN_MAX(root, -root), 1e-6);
        assert_true(!planned || planned == wn_host_graph(host));
        planned = wn_host_graph(host);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(one_plan_serves_every_score)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
