#include "tasks/denoise/network.h"

#include "session/session.h"
#include "tasks/denoise/described.h"
#include "tasks/denoise/dfn.h"

wn_status wn_denoise_network_describe(const wn_graph *graph, wn_description *out_description) {
    return wn_is_described(graph) ? wn_description_of(graph, out_description)
                                  : wn_dfn_describe(graph, out_description);
}

wn_status wn_denoise_network_create(wn_arena *owner, wavenn_session *session, bool controls_level,
                                    wn_denoise_network **out_network) {
    const wn_graph *graph = wn_session_graph(session);
    bool described = wn_is_described(graph);
    wn_description description;
    wn_stream_layout layout;
    wn_denoise_network *network;
    WN_TRY(wn_denoise_network_describe(graph, &description));
    WN_TRY(described ? wn_described_create(owner, graph, description, &layout, &network)
                     : wn_dfn_create(owner, graph, controls_level, &layout, &network));
    network->description = description;
    WN_TRY(wn_sequence_create(owner, graph, &layout, session, &network->sequence));
    WN_TRY(wn_stft_create(owner, wn_description_framing(description),
                          described ? 1 : 1.0f / (float)description.n_fft, &network->stft));
    WN_NEW(owner, network->bins, (size_t)description.n_fft / 2 + 1);
    wn_denoise_network_reset(network);
    *out_network = network;
    return WN_OK;
}

size_t wn_denoise_network_delay(const wn_denoise_network *network) {
    return wn_framing_delay(wn_description_framing(network->description)) +
           (size_t)network->description.lookahead;
}

wn_status wn_denoise_network_step(wn_denoise_network *network, const float *hop, float *out_hop) {
    wn_stft_analyse(network->stft, hop, network->bins);
    return network->enhance(network, out_hop);
}

void wn_denoise_network_reset(wn_denoise_network *network) {
    wn_sequence_reset(network->sequence);
    wn_stft_reset(network->stft);
    if (network->reset)
        network->reset(network);
}
