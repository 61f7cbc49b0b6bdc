/* A Loop or a Scan becomes a copy of its body for each trip. */
#include <inttypes.h>

#include "compiler/passes/specialiser.h"
#include "import/limits.h"

typedef struct {
    wn_value **items;
    size_t count;
} stack;

typedef struct {
    const wn_node *node;
    wn_loop loop;
    wn_copying outer, inner;
    bool *changes;         /* by id in the body: from one trip to the next */
    wn_value **parameters; /* of the next trip */
    wn_value **carried;    /* among those */
    stack *stacks;         /* what the trips gave, for each output past the carried ones */
    size_t stack_count;
    int64_t trips; /* so far */
} unroller;

static wn_status start(wn_copying outer, const wn_node *node, unroller *self) {
    wn_arena *scratch = outer.job->scratch;
    *self = (unroller){node, wn_loop_of(node), outer, {outer.job, .active = outer.active}};
    const wn_graph *body = self->loop.body;
    self->stack_count = node->output_count - self->loop.carried;
    WN_TRY(
        wn_mark_body(scratch, node, outer.job->decisions, outer.deciding, &self->inner.deciding));
    WN_NEW(scratch, self->inner.copies, body->value_count);
    WN_NEW(scratch, self->changes, body->value_count);
    WN_NEW(scratch, self->parameters, body->parameter_count);
    WN_NEW(scratch, self->stacks, self->stack_count);
    self->carried = self->parameters + self->loop.first_input;
    for (size_t i = self->loop.first_input; i < body->input_count; i++)
        WN_NEED(*(i < body->parameter_count ? &self->parameters[i]
                                            : &self->inner.copies[body->inputs[i]->id]) =
                    wn_copy_value(outer, node->inputs[i]));
    for (size_t i = 0; i < body->parameter_count; i++)
        self->changes[body->inputs[i]->id] = true;
    WN_EACH_NODE (inner, body)
        wn_flag_outputs(inner, self->changes, wn_any_input(inner, self->changes));
    return WN_OK;
}

static wn_status check_size(const unroller *self) {
    if (self->outer.job->unrolled <= WN_MAX_UNROLLED_NODES)
        return WN_OK;
    return wn_at_node(wn_fail(WAVENN_UNSUPPORTED,
                              "unrolled, the model's loops pass %d nodes after %" PRId64
                              " trips of this one",
                              WN_MAX_UNROLLED_NODES, self->trips),
                      self->node);
}

/* What is the same on each trip, such as weights that are transposed, is copied once. */
static wn_status copy_body(unroller *self) {
    const wn_graph *body = self->loop.body;
    wn_specialiser *job = self->outer.job;
    job->unrolled += 1 + self->stack_count;
    WN_TRY(check_size(self));
    WN_NEED(self->inner.trips =
                wn_arena_printf(&job->graph->arena, "%s[%" PRId64 "]",
                                self->outer.trips ? self->outer.trips : "", self->trips));
    for (size_t i = 0; i < body->parameter_count; i++)
        WN_NEED(self->inner.copies[body->inputs[i]->id] = self->parameters[i]);
    WN_EACH_NODE (original, body)
        if (!self->trips || wn_any_output(original, self->changes))
            WN_TRY(wn_copy_node(self->inner, original));
    return WN_OK;
}

/* The body's output that becomes the node's output number `index`. */
static const wn_value *result_for(const unroller *self, size_t index) {
    return self->loop.body->outputs[self->loop.first_output + index];
}

static wn_status take_trip(unroller *self) {
    WN_TRY(copy_body(self));
    for (size_t i = 0; i < self->node->output_count; i++) {
        wn_value *result;
        WN_NEED(result = wn_copy_value(self->inner, result_for(self, i)));
        if (i < self->loop.carried) {
            self->carried[i] = result;
            continue;
        }
        stack *pile = &self->stacks[i - self->loop.carried];
        WN_APPEND(self->outer.job->scratch, pile->items, pile->count, result);
    }
    self->trips++;
    return WN_OK;
}

/* Some exporters declare these as lists of one. */
static void number_trip(unroller *self) {
    wn_graph *graph = self->outer.job->graph;
    wn_value *const *declared = self->loop.body->inputs;
    self->parameters[0] = wn_graph_constant(
        graph, WAVENN_I64, (wn_shape){declared[0]->shape.rank == 1, {1}}, &self->trips);
    self->parameters[1] =
        wn_graph_constant(graph, WAVENN_BOOL, (wn_shape){declared[1]->shape.rank == 1, {1}}, "\1");
}

static wn_status check_known(const wn_value *value) {
    return value->data ? WN_OK
                       : wn_fail(WAVENN_UNSUPPORTED, "its count of trips follows from the data");
}

static wn_status read_count(const wn_value *count, int64_t *out_count) {
    *out_count = INT64_MAX;
    if (!count)
        return WN_OK;
    if (count->type != WAVENN_I64 || wn_shape_count(&count->shape) != 1)
        return wn_fail(WAVENN_INVALID, "its count of trips is not one int64");
    WN_TRY(check_known(count));
    *out_count = *(const int64_t *)count->data;
    return WN_OK;
}

static wn_status read_condition(const wn_value *condition, bool *out_holds) {
    *out_holds = true;
    if (!condition)
        return WN_OK;
    WN_TRY(wn_check_condition(condition));
    WN_TRY(check_known(condition));
    *out_holds = *(const uint8_t *)condition->data;
    return WN_OK;
}

static wn_status unroll_loop(unroller *self) {
    const wn_node *node = self->node;
    const wn_value *condition = wn_copy_value(self->outer, node->inputs[1]);
    int64_t count = 0;
    WN_TRY(wn_at_node(read_count(wn_copy_value(self->outer, node->inputs[0]), &count), node));
    for (bool goes_on = true;;) {
        number_trip(self);
        WN_NEED(!self->outer.job->graph->failure);
        if (self->trips < count)
            WN_TRY(wn_at_node(read_condition(condition, &goes_on), node));
        if (self->trips >= count || !goes_on)
            return WN_OK;
        WN_TRY(take_trip(self));
        condition = wn_copy_value(self->inner, self->loop.body->outputs[0]);
    }
}

/* The axis of a Scan's input or output number `index`, among `rank`. */
static wn_status scan_axis(const wn_node *node, const char *list, size_t index, int rank,
                           int *out_axis) {
    int64_t axis = wn_node_int_at(node, list, index, 0);
    if (axis < -rank || axis >= rank || rank > WAVENN_MAX_RANK)
        return wn_at_node(
            wn_fail(WAVENN_INVALID, "it cannot scan the axis %" PRId64 " of %d", axis, rank), node);
    *out_axis = (int)(axis < 0 ? axis + rank : axis);
    return WN_OK;
}

static void reverse(stack list) {
    for (size_t i = 0; i < list.count / 2; i++) {
        wn_value *first = list.items[i];
        list.items[i] = list.items[list.count - 1 - i];
        list.items[list.count - 1 - i] = first;
    }
}

static wn_status reshape(const unroller *self, wn_shape shape, wn_value **inout_value) {
    wn_value *sizes = wn_graph_ints(self->outer.job->graph, shape.dims, (size_t)shape.rank);
    return wn_copy_part(self->outer, self->node, WN_OP_Reshape, WN_IN(*inout_value, sizes),
                        WN_ATTRS(WN_INTS("allowzero", 1)), inout_value, 1);
}

/* Of no slices there is one all the same, of zeros, from which the body's shapes follow. */
static wn_status slice(const unroller *self, size_t index, stack *out_slices) {
    wn_specialiser *job = self->outer.job;
    wn_value *whole = self->carried[self->loop.carried + index];
    int axis = 0;
    WN_TRY(scan_axis(self->node, "scan_input_axes", index, whole->shape.rank, &axis));
    wn_shape shape = {whole->shape.rank - 1};
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = whole->shape.dims[i + (i >= axis)];
    stack slices = {.count = (size_t)whole->shape.dims[axis]};
    job->unrolled += 2 * slices.count;
    WN_TRY(check_size(self));
    WN_NEW(job->scratch, slices.items, slices.count + 1);
    *out_slices = slices;
    if (!slices.count) {
        WN_NEED(slices.items[0] = wn_graph_constant(job->graph, whole->type, shape, NULL));
        return WN_OK;
    }
    WN_TRY(
        wn_copy_part(self->outer, self->node, WN_OP_Split, WN_IN(whole),
                     WN_ATTRS(WN_INTS("axis", axis), WN_INTS("num_outputs", (int64_t)slices.count)),
                     slices.items, slices.count));
    for (size_t i = 0; i < slices.count; i++)
        WN_TRY(reshape(self, shape, &slices.items[i]));
    if (wn_node_int_at(self->node, "scan_input_directions", index, 0))
        reverse(slices);
    return WN_OK;
}

static wn_status unroll_scan(unroller *self) {
    size_t count = self->loop.body->parameter_count - self->loop.carried;
    wn_value **current = self->carried + self->loop.carried;
    stack *slices;
    WN_NEW(self->outer.job->scratch, slices, count);
    for (size_t i = 0; i < count; i++) {
        WN_TRY(slice(self, i, &slices[i]));
        if (slices[i].count != slices[0].count)
            return wn_at_node(wn_fail(WAVENN_INVALID, "it scans inputs of the lengths %zu and %zu",
                                      slices[0].count, slices[i].count),
                              self->node);
        current[i] = slices[i].items[0];
    }
    for (size_t trip = 0; trip < slices[0].count; trip++) {
        for (size_t i = 0; i < count; i++)
            current[i] = slices[i].items[trip];
        WN_TRY(take_trip(self));
    }
    return WN_OK;
}

/* With no trip, the type and shape of what one would have given: as declared, or as inferred. */
static wn_status imagine_result(unroller *self, size_t index, const wn_value **out_result) {
    *out_result = result_for(self, index);
    if ((*out_result)->type && wn_shape_is_fixed(&(*out_result)->shape))
        return WN_OK;
    if (!self->inner.trips)
        WN_TRY(copy_body(self));
    WN_NEED(*out_result = wn_copy_value(self->inner, *out_result));
    return WN_OK;
}

static wn_status join(unroller *self, size_t index, wn_value **out_joined) {
    const wn_node *node = self->node;
    size_t place = index - self->loop.carried;
    stack pile = self->stacks[place];
    const wn_value *first = pile.count ? pile.items[0] : NULL;
    if (!first)
        WN_TRY(imagine_result(self, index, &first));
    int axis = 0;
    WN_TRY(scan_axis(node, "scan_output_axes", place, first->shape.rank + 1, &axis));
    wn_shape shape = {first->shape.rank + 1};
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = i == axis ? pile.count > 0 : first->shape.dims[i - (i > axis)];
    if (!pile.count) {
        WN_NEED(*out_joined = wn_graph_constant(self->outer.job->graph, first->type, shape, NULL));
        return WN_OK;
    }
    for (size_t i = 0; i < pile.count; i++) {
        if (!wn_shape_equal(&pile.items[i]->shape, &first->shape))
            return wn_at_node(wn_fail(WAVENN_INVALID, "it stacks results of the shapes %s and %s",
                                      wn_shape_text(&first->shape).text,
                                      wn_shape_text(&pile.items[i]->shape).text),
                              node);
        WN_TRY(reshape(self, shape, &pile.items[i]));
    }
    if (wn_node_int_at(node, "scan_output_directions", place, 0))
        reverse(pile);
    return wn_copy_part(self->outer, node, WN_OP_Concat, (wn_operands){pile.items, pile.count},
                        WN_ATTRS(WN_INTS("axis", axis)), out_joined, 1);
}

wn_status wn_copy_loop(wn_copying outer, const wn_node *node) {
    unroller self;
    WN_TRY(start(outer, node, &self));
    WN_TRY(node->op == WN_OP_Loop ? unroll_loop(&self) : unroll_scan(&self));
    for (size_t i = 0; i < node->output_count; i++) {
        const wn_value *output = node->outputs[i];
        if (output && i < self.loop.carried)
            outer.copies[output->id] = self.carried[i];
        else if (output && output->uses)
            WN_TRY(join(&self, i, &outer.copies[output->id]));
    }
    return WN_OK;
}
