#include "standin.h"
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

const char *setting(const char *name, const char *otherwise) { return getenv(name) ? getenv(name) : otherwise; }

char *item(const char *variable, int n) {
	char *rest, *word = strtok_r(strdup(setting(variable, "")), " ", &rest);
	while (word && n--) word = strtok_r(NULL, " ", &rest);
	return word;
}

int count_items(const char *variable) {
	int n = 0;
	while (item(variable, n)) n++;
	return n;
}

int fault(const char *name) {
	size_t length = strlen(name);
	for (const char *all = setting("STANDIN", ""), *at = all; (at = strstr(at, name)); at++) {
		if ((at != all && at[-1] != ' ') || at[length] != '=') continue;
		const char *value = at + length + 1;
		while (!strncmp(value, "hang", 4)) pause();
		if (!strncmp(value, "crash", 5)) *(volatile int *)8 = 0;
		return atoi(value);
	}
	return 0;
}

void require(int condition, const char *what) {
	if (condition) return;
	fprintf(stderr, "stand-in: misuse: %s\n", what);
	_exit(99);
}

void open_device(const char *file) {
	int folder = open(setting("STANDIN_DEV", ""), O_RDONLY);
	if (!fault(file)) openat(folder, file, O_RDONLY);
}

static struct allocation allocations[8];
static int allocation_count;

struct allocation *gpu_alloc(size_t size, int synchronous) {
	struct allocation *a = &allocations[allocation_count++];
	/* An allocation is promised no more than 256-byte alignment. */
	a->address = 256 + (uintptr_t)mmap(NULL, size + 256, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	a->size = size, a->bytes = calloc(1, size), a->synchronous = synchronous;
	return a;
}

struct allocation *gpu_find(uintptr_t address, size_t size) {
	for (struct allocation *a = allocations; a < allocations + allocation_count; a++)
		if (a->bytes && address >= a->address && address + size <= a->address + a->size) return a;
	return NULL;
}

char *gpu_bytes(uintptr_t address, size_t size) {
	struct allocation *a = gpu_find(address, size);
	return a ? a->bytes + (address - a->address) : NULL;
}

int gpu_free(uintptr_t address) {
	struct allocation *a = gpu_find(address, 1);
	if (!a || a->address != address) return 1;
	require(!a->users, "GPU memory was freed while it was registered or pinned");
	a->bytes = NULL;
	return 0;
}

int dmabuf_export(uintptr_t address) {
	int fd = memfd_create("dma-buf", MFD_CLOEXEC);
	require(write(fd, &address, sizeof address) == sizeof address, "no room for a dma-buf");
	return fd;
}

uintptr_t dmabuf_address(int fd) {
	uintptr_t address;
	return pread(fd, &address, sizeof address, 0) == sizeof address && gpu_find(address, 1) ? address : 0;
}

static struct region regions[8];
static uint32_t region_count;
enum { first_key = 0x100 };

uint32_t region_add(uint64_t address, size_t size, uintptr_t memory) {
	struct allocation *gpu = gpu_find(memory, size);
	regions[region_count] = (struct region){address, size, gpu ? gpu_bytes(memory, size) : (char *)memory, gpu};
	if (gpu) gpu->users++;
	return first_key + region_count++;
}

struct region *region_get(uint32_t key, uint64_t address, size_t size) {
	if (key - first_key >= region_count) return NULL;
	struct region *r = &regions[key - first_key];
	return r->bytes && address >= r->address && address + size <= r->address + r->size ? r : NULL;
}

void region_remove(uint32_t key) {
	struct region *r = &regions[key - first_key];
	if (r->gpu) r->gpu->users--;
	r->bytes = NULL;
}

void deliver(const char *name, char *to, const char *from, size_t size) {
	char drop[64], corrupt[64];
	snprintf(drop, sizeof drop, "%s.drop", name);
	snprintf(corrupt, sizeof corrupt, "%s.corrupt", name);
	size_t dropped = fault(drop);
	memmove(to, from, dropped < size ? size - dropped : 0);
	if (fault(corrupt)) to[size / 2] = from[size / 2] == 1 ? 2 : 1;
}

static struct sockaddr_un socket_name(const char *service, int pid) {
	struct sockaddr_un name = {AF_UNIX, {0}};
	snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "hpcprobe-standin-%s-%d", service, pid);
	return name;
}

int socket_listen(const char *service) {
	struct sockaddr_un name = socket_name(service, getpid());
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	require(!bind(fd, (void *)&name, sizeof name) && !listen(fd, 4), "a second listener in one process");
	return fd;
}

int socket_dial(const char *service, int pid) {
	struct sockaddr_un name = socket_name(service, pid);
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	return connect(fd, (void *)&name, sizeof name) ? -1 : fd;
}

int socket_send(int fd, const void *bytes, size_t size) { return send(fd, bytes, size, MSG_NOSIGNAL) == (ssize_t)size; }
int socket_receive(int fd, void *bytes, size_t size) { return recv(fd, bytes, size, MSG_WAITALL) == (ssize_t)size; }

enum { remote_access_error = 10, retries_exceeded = 12 };
struct packet { uint64_t write, key, address, size; };

static int arrive(struct packet p, char *bytes) {
	struct region *r = region_get(p.key, p.address, p.size);
	if (!r) return remote_access_error;
	char *at = r->bytes + (p.address - r->address);
	if (!p.write) return memmove(bytes, at, p.size), 0;
	const char *name = r->gpu ? "into-gpu" : "into-host";
	FAULT(name);
	deliver(name, at, bytes, p.size);
	return 0;
}

static void *wire_serve(void *listener) {
	for (int fd; (fd = accept((intptr_t)listener, NULL, NULL)) >= 0; close(fd)) {
		struct packet p;
		if (!socket_receive(fd, &p, sizeof p)) continue;
		char *bytes = malloc(p.size);
		int status = !p.write || socket_receive(fd, bytes, p.size) ? arrive(p, bytes) : retries_exceeded;
		if (socket_send(fd, &status, sizeof status) && !p.write) socket_send(fd, bytes, p.size);
		free(bytes);
	}
	return NULL;
}

void wire_listen(void) {
	pthread_t thread;
	pthread_create(&thread, NULL, wire_serve, (void *)(intptr_t)socket_listen("wire"));
}

int wire_move(int pid, int write, uint32_t key, uint64_t address, char *bytes, size_t size) {
	struct packet p = {write, key, address, size};
	if (pid == getpid()) return arrive(p, bytes);
	int status, fd = socket_dial("wire", pid);
	int carried = socket_send(fd, &p, sizeof p) && (!write || socket_send(fd, bytes, size)) &&
		socket_receive(fd, &status, sizeof status) && (write || socket_receive(fd, bytes, size));
	close(fd);
	return carried ? status : retries_exceeded;
}
