/* What a child finds open beside its standard streams. Needs only libc, for the worker. */
#ifndef WN_BASE_DESCRIPTORS_H
#define WN_BASE_DESCRIPTORS_H

/* A socket to its parent, and a pipe that kills a worker by closing when its host is gone. */
enum { WN_CHANNEL_DESCRIPTOR = 3, WN_LIFELINE_DESCRIPTOR = 4 };

#endif
