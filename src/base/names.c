#include "base/names.h"

#include <stdio.h>

wn_name_list wn_names(wn_namer name) {
    wn_name_list list = {""};
    for (size_t i = 0, length = 0; name(i) && length < sizeof list.text; i++) {
        const char *joint = !i ? "" : name(i + 1) ? ", " : " or ";
        length +=
            (size_t)snprintf(list.text + length, sizeof list.text - length, "%s%s", joint, name(i));
    }
    return list;
}
