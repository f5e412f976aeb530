/* libhsa-runtime64. */
#include "standin.h"

#ifdef REAL_HEADERS
#include <hsa/hsa_ext_amd.h>
#else
typedef int hsa_status_t;
#endif

/* The dma-buf starts before the address that was asked for, so only the offset that is returned leads to it. */
hsa_status_t hsa_amd_portable_export_dmabuf(const void *address, size_t size, int *fd, uint64_t *offset) {
	struct allocation *a = gpu_find((uintptr_t)address, size);
	FAULT("export");
	if (!a) return 0x1001;
	uintptr_t start = (a->address + getpagesize() - 1) / getpagesize() * getpagesize();
	return *fd = dmabuf_export(start), *offset = (uintptr_t)address - start, 0;
}
