/* None of this was tried on a board. docs/export.md has the same table. */
#include "tools/export/loaders.h"

#include <string.h>

typedef struct {
    const char *target;
    const char *loader;  /* that is known to take the older SDK's files; or NULL */
    const char *outlook; /* for those files */
    bool is_hopeful;     /* whether one is worth a try */
    bool compiles;       /* whether the board's stock driver can compile for itself */
} row;

static const row rows[] = {
    {"wave", .outlook = "the Wave's driver writes 0x20000, and probably refuses newer versions",
     .compiles = true},
    {"a311d", .outlook = "the VIM3's driver 6.4.8.7 reads versions up to 0x1000f",
     .compiles = true},
    {"s905d3", .outlook = "Amlogic's driver 6.4.8.7, as on the VIM3, reads versions up to 0x1000f",
     .compiles = true},
    {"imx8mp",
     .outlook = "0x10020 is doubtful on NXP's driver 6.4.11.p2, which is an earlier build than "
                "the one that writes it",
     .is_hopeful = true, .compiles = true},
    {"stm32mp25",
     .outlook = "ST's driver 6.4.19 probably reads 0x10020, but ST's chip is not quite the "
                "simulated one",
     .is_hopeful = true, .compiles = true},
    {"t527", .outlook = "the newest version that the T527's VIPLite 1.13 reads is unknown",
     .is_hopeful = true},
    {"a733", "VIPLite 2.0.3 on the A733 (reported)",
     "VIPLite 2.0.3 on the A733 reads 0x1001e, 0x10020 and 0x20000 (reported)", true}};

static const row *row_of(const wn_target *target) {
    static const row unknown = {0};
    for (size_t i = 0; i < WN_COUNT(rows); i++)
        if (strcmp(rows[i].target, target->name) == 0)
            return &rows[i];
    return &unknown;
}

static json_t *advice_for(const row *chip, bool is_older, const char *package) {
    if (!is_older && chip->is_hopeful)
        return json_sprintf("for version %#x run `wavenn compile %s --device %s --qualify INPUTS`, "
                            "and export again",
                            wn_sdks[WN_OLDER_SDK].nbg_version, package,
                            wn_sdks[WN_OLDER_SDK].device);
    if (chip->compiles)
        return json_sprintf("a board loads what it has compiled itself: run `wavenn compile %s "
                            "--device BOARD --qualify INPUTS`, and export again",
                            package);
    return chip->loader ? json_null() : json_string("try it on the board, with a sample");
}

wn_status wn_export_loaders(const wn_package *package, const wn_build *build, uint32_t nbg_version,
                            json_t *object) {
    if (!wn_is_simulator_build(build->runtime_id))
        return wn_fields_add(object,
                             json_pack("{s[s] sn sn}", "known_to_load",
                                       "the driver of the board that compiled and qualified it",
                                       "outlook", "advice"));
    const row *chip = row_of(package->manifest.target);
    bool is_older = nbg_version == wn_sdks[WN_OLDER_SDK].nbg_version;
    const char *loader = is_older ? chip->loader : NULL;
    json_auto_t *path = wn_json_text(package->path);
    WN_NEED(path);
    return wn_fields_add(object, json_pack("{s[s*] ss? so}", "known_to_load", loader, "outlook",
                                           loader ? NULL : chip->outlook, "advice",
                                           advice_for(chip, is_older, json_string_value(path))));
}
