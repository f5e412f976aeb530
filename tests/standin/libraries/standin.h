/* Stand-ins for libraries whose hardware the tests lack. Each refuses what its documentation forbids, and fails as
 * the variable STANDIN says: "cuInit=802 write.gpu=hang". */
#pragma once
#define _GNU_SOURCE
#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* fault gives a name's number in STANDIN, or 0. For "hang" and "crash" it does that instead. */
int fault(const char *name);
/* setting gives a variable, or a default. */
const char *setting(const char *name, const char *otherwise);
/* item gives the nth word of a variable, or NULL. */
char *item(const char *variable, int n);
int count_items(const char *variable);
/* require aborts on a use that the real library does not survive. */
void require(int condition, const char *what);
/* open_device opens a file in STANDIN_DEV, as a real library opens its driver, unless the fault FILE says not to. */
void open_device(const char *file);
#define FAULT(name) do { int code_ = fault(name); if (code_) return code_; } while (0)
#define FAULT_ERRNO(name) do { if ((errno = fault(name))) return NULL; } while (0)
#define REFUSE(code) do { errno = code; return NULL; } while (0)

/* GPU memory has addresses that the CPU cannot touch, and bytes elsewhere. */
struct allocation {
	uintptr_t address;
	size_t size;
	char *bytes;
	int fd, synchronous, users;
};
struct allocation *gpu_alloc(size_t size, int synchronous);
struct allocation *gpu_find(uintptr_t address, size_t size);
char *gpu_bytes(uintptr_t address, size_t size);
int gpu_free(uintptr_t address);
/* A dma-buf starts at an address, and is known by its descriptor. */
int dmabuf_export(uintptr_t address);
uintptr_t dmabuf_address(int fd);

/* The wire carries writes and reads to regions of this process or another, and gives an ibv_wc_status. */
struct region {
	uint64_t address, size;
	char *bytes;
	struct allocation *gpu;
};
uint32_t region_add(uint64_t address, size_t size, uintptr_t memory);
struct region *region_get(uint32_t key, uint64_t address, size_t size);
void region_remove(uint32_t key);
void wire_listen(void);
int wire_move(int pid, int write, uint32_t key, uint64_t address, char *bytes, size_t size);
/* deliver copies bytes, unless the faults NAME.drop or NAME.corrupt spoil them. */
void deliver(const char *name, char *to, const char *from, size_t size);

int socket_listen(const char *service);
int socket_dial(const char *service, int pid);
int socket_send(int fd, const void *bytes, size_t size);
int socket_receive(int fd, void *bytes, size_t size);
