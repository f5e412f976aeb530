/* NVSHMEM's host library, and each of its transports. */
#include "standin.h"

#ifdef REAL_HEADERS
#include <assert.h>
#include <stdbool.h>
typedef short half, __nv_bfloat16; /* classes in C++ */
#include <host/nvshmem_api.h>
#endif

void nvshmemx_vendor_get_version_info(int *major, int *minor, int *patch) {
	sscanf(setting("STANDIN_NVSHMEM", "3.5.19"), "%d.%d.%d", major, minor, patch);
}

int nvshmemt_init(void);
int nvshmemt_init(void) { return require(0, "a transport was started without NVSHMEM"), 1; }
