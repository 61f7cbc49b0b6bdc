#include "base/ending.h"

__attribute__((weak)) void wn_ending_hold(wn_hold kind) {
    (void)kind;
}

__attribute__((weak)) void wn_ending_allow(wn_hold kind) {
    (void)kind;
}

__attribute__((weak)) bool wn_ending_is_due(void) {
    return false;
}

__attribute__((weak)) bool wn_ending_add_folder(const char *path) {
    (void)path;
    return true;
}

__attribute__((weak)) void wn_ending_forget_folder(const char *path) {
    (void)path;
}

__attribute__((weak)) void wn_ending_add_child(pid_t child) {
    (void)child;
}
