/* libgdrapi. */
#include "standin.h"

#if defined(REAL_HEADERS) && __has_include(<gdrapi.h>)
#include <gdrapi.h>
#else
typedef void *gdr_t;
typedef int gdr_attr_t;
typedef struct { unsigned long h; } gdr_mh_t;
typedef struct { uint64_t va, rest[5]; } gdr_info_v2_t;
#endif

static uintptr_t pinned;
static int mapped;
#define PINNED(handle) if (!pinned || handle.h != 42) return EINVAL

void gdr_runtime_get_version(int *major, int *minor) { *major = 2, *minor = 6; }
gdr_t gdr_open(void) { FAULT_ERRNO("gdr_open"); return (gdr_t)&pinned; }
int gdr_close(gdr_t g) { return 0; }
int gdr_get_attribute(gdr_t g, gdr_attr_t attribute, int *value) { return attribute == 3 ? (*value = fault("gdr-by-dma-buf"), 0) : EINVAL; }

int gdr_pin_buffer(gdr_t g, unsigned long address, size_t size, uint64_t token, uint32_t space, gdr_mh_t *handle) {
	FAULT("gdr_pin_buffer");
	struct allocation *a = gpu_find(address, size);
	return a && a->synchronous ? (a->users++, pinned = address, handle->h = 42, 0) : EINVAL;
}

int gdr_map(gdr_t g, gdr_mh_t handle, void **base, size_t size) {
	PINNED(handle);
	return pinned % 65536 ? EINVAL : (*base = gpu_bytes(pinned, size), mapped = 1, 0);
}

int gdr_get_info_v2(gdr_t g, gdr_mh_t handle, gdr_info_v2_t *info) { PINNED(handle); return info->va = pinned, 0; }
int gdr_copy_to_mapping(gdr_mh_t handle, void *to, const void *from, size_t size) { PINNED(handle); return deliver("gdr-to", to, from, size), 0; }
int gdr_copy_from_mapping(gdr_mh_t handle, void *to, const void *from, size_t size) { PINNED(handle); return deliver("gdr-from", to, from, size), 0; }
int gdr_unmap(gdr_t g, gdr_mh_t handle, void *base, size_t size) { PINNED(handle); return mapped = 0; }
int gdr_unpin_buffer(gdr_t g, gdr_mh_t handle) { PINNED(handle); return mapped ? EBUSY : (gpu_find(pinned, 1)->users--, 0); }
