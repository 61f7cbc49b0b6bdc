/* Which nodes wavenn takes, in as few subgraphs as their order allows. */
#include "graph/ops.h"
#include "provider.h"

/* A node's stage counts the changes of hands on its longest way from the inputs. Ours are the odd
 * ones. No path leaves a stage and comes back to it, so each can be fused into one node. */
typedef size_t stage;

/* We take a node if wavenn opens it as a model of its own. */
static wn_status try_node(const provider *self, const OrtGraph *graph, const OrtNode *node) {
    WN_SCRATCH(scratch);
    value_list outputs;
    wn_bytes onnx;
    wavenn_session *session;
    WN_TRY(node_outputs(self->api, &scratch, node, &outputs));
    WN_TRY(export_model(self->api, &scratch, graph, (node_list){&node, 1}, outputs, &onnx));
    WN_TRY(open_on_cpu(self, onnx, &session));
    return wavenn_session_close(session);
}

static wn_status decide(const provider *self, const OrtGraph *graph, const OrtNode *node,
                        bool *out_ours) {
    const char *name, *op;
    ORT(self->api, Node_GetName(node, &name));
    ORT(self->api, Node_GetOperatorType(node, &op));
    wn_op known = wn_op_find(op);
    wn_status refusal =
        known != WN_OP_COUNT && wn_op_info(known)->family == WN_FAMILY_SELECTION
            ? wn_fail(WAVENN_UNSUPPORTED, "its result's shape follows from its data")
            : try_node(self, graph, node);
    wavenn_code code = wavenn_error_code(refusal);
    *out_ours = !refusal;
    if (wn_is_mishap(refusal) || (code != WAVENN_UNSUPPORTED && code != WAVENN_INVALID))
        return refusal;
    wn_notice(&self->reporter, "node '%s' (%s) stays with ONNX Runtime: %s", name, op,
              wavenn_error_message(refusal));
    wavenn_error_free(refusal);
    return WN_OK;
}

/* `stages` is indexed by node id, and is complete for the node's producers. */
static wn_status latest_producer(const OrtApi *api, const OrtNode *node, const stage *stages,
                                 stage *out_latest) {
    WN_SCRATCH(scratch);
    value_list inputs;
    size_t captured_count;
    const OrtValueInfo **captured;
    WN_TRY(node_inputs(api, &scratch, node, &inputs));
    ORT(api, Node_GetNumImplicitInputs(node, &captured_count));
    WN_NEW(&scratch, captured, captured_count);
    ORT(api, Node_GetImplicitInputs(node, captured, captured_count));

    *out_latest = 0;
    for (size_t i = 0; i < inputs.count + captured_count; i++) {
        const OrtValueInfo *value = i < inputs.count ? inputs.items[i] : captured[i - inputs.count];
        const OrtNode *producer = NULL;
        size_t id;
        if (value)
            ORT(api, ValueInfo_GetValueProducer(value, &producer, NULL));
        if (!producer)
            continue;
        ORT(api, Node_GetId(producer, &id));
        *out_latest = WN_MAX(*out_latest, stages[id]);
    }
    return WN_OK;
}

static wn_status claim(const provider *self, const OrtGraph *graph, OrtEpGraphSupportInfo *claims) {
    const OrtApi *api = self->api;
    WN_SCRATCH(scratch);
    node_list nodes, *groups;
    size_t *ids, largest_id = 0;
    WN_TRY(graph_nodes(api, &scratch, graph, &nodes));
    WN_NEW(&scratch, ids, nodes.count);
    for (size_t i = 0; i < nodes.count; i++) {
        ORT(api, Node_GetId(nodes.items[i], &ids[i]));
        largest_id = WN_MAX(largest_id, ids[i]);
    }

    stage *stages;
    WN_NEW(&scratch, stages, largest_id + 1);
    WN_NEW(&scratch, groups, nodes.count + 1);
    for (size_t i = 0; i < nodes.count; i++) {
        bool ours;
        stage at;
        WN_TRY(decide(self, graph, nodes.items[i], &ours));
        WN_TRY(latest_producer(api, nodes.items[i], stages, &at));
        stages[ids[i]] = at += at % 2 != ours;
        WN_APPEND(&scratch, groups[at].items, groups[at].count, nodes.items[i]);
    }

    const OrtNodeFusionOptions fusion = {ORT_API_VERSION, .drop_constant_initializers = true};
    for (stage at = 1; at <= nodes.count && groups[at].count; at += 2)
        ORT(api, GetEpApi()->EpGraphSupportInfo_AddNodesToFuse(claims, groups[at].items,
                                                               groups[at].count, &fusion));
    return WN_OK;
}

OrtStatus *claim_nodes(OrtEp *ep, const OrtGraph *graph, OrtEpGraphSupportInfo *claims) {
    const provider *self = (provider *)ep;
    return to_ort(self->api, claim(self, graph, claims));
}
