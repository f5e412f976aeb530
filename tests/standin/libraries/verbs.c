/* libibverbs, with the NICs in STANDIN_NICS. It is built on the real header, so the layouts are the real ones. */
#include "standin.h"
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <sys/file.h>
#undef ibv_reg_mr
#undef ibv_query_port
#undef ibv_get_device_list

enum { lid = 7, roce_gid_index = 3 };
static struct ibv_wc completions[64];
static unsigned posted, polled;
static int partner, queue_pairs, room, on_port;

struct ibv_device **ibv_get_device_list(int *count) {
	FAULT_ERRNO("ibv_get_device_list");
	*count = fault("no-provider") ? 0 : count_items("STANDIN_NICS");
	struct ibv_device **list = calloc(*count + 1, sizeof *list);
	for (int i = 0; i < *count; i++) strcpy((list[i] = calloc(1, sizeof **list))->name, item("STANDIN_NICS", i));
	return list;
}

const char *ibv_get_device_name(struct ibv_device *device) { return device->name; }
const char *ibv_wc_status_str(enum ibv_wc_status status) { return status == IBV_WC_LOC_PROT_ERR ? "local protection error" : "error"; }

static int move(struct ibv_qp *qp, struct ibv_send_wr *wr) {
	struct ibv_sge *entry = wr->sg_list;
	struct region *local = region_get(entry->lkey, entry->addr, entry->length);
	if (qp->state == IBV_QPS_ERR) return IBV_WC_WR_FLUSH_ERR;
	if (!local) return IBV_WC_LOC_PROT_ERR;
	if (!partner) return IBV_WC_RETRY_EXC_ERR;
	FAULT(qp->context->device->name);
	char *bytes = local->bytes + (entry->addr - local->address);
	if (local->gpu) {
		static char fetched[2 << 20];
		require(!(wr->send_flags & IBV_SEND_INLINE), "an inline send from GPU memory");
		require(entry->length > 64 && entry->length <= sizeof fetched, "a transfer that the CPU would copy");
		FAULT("from-gpu");
		deliver("from-gpu", fetched, bytes, entry->length);
		bytes = fetched;
	}
	return wire_move(partner, wr->opcode == IBV_WR_RDMA_WRITE, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr, bytes, entry->length);
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **rejected) {
	*rejected = wr;
	if (qp->state < IBV_QPS_RTS || wr->next || wr->num_sge != 1) return EINVAL;
	if (wr->opcode != IBV_WR_RDMA_WRITE && wr->opcode != IBV_WR_RDMA_READ) return EINVAL;
	if ((int)(posted - polled) >= room) return ENOMEM;
	int status = move(qp, wr);
	if (status < 0) return 0; /* it never completes */
	if (status) qp->state = IBV_QPS_ERR;
	if (status || wr->send_flags & IBV_SEND_SIGNALED)
		completions[posted++ % 64] = (struct ibv_wc){.status = status, .vendor_err = status == IBV_WC_LOC_PROT_ERR ? 81 : 0};
	return 0;
}

static int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *wc) {
	if (polled == posted) return usleep(1000), 0;
	return *wc = completions[polled++ % 64], 1;
}

struct ibv_context *ibv_open_device(struct ibv_device *device) {
	FAULT_ERRNO("ibv_open_device");
	open_device("infiniband/uverbs0");
	struct ibv_context *context = calloc(1, sizeof *context);
	context->device = device, context->ops.post_send = post_send, context->ops.poll_cq = poll_cq;
	return context;
}

int ibv_query_port(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *out) {
	struct ibv_port_attr *attr = (void *)out;
	attr->state = IBV_PORT_ACTIVE, attr->active_mtu = fault("roce") ? IBV_MTU_1024 : IBV_MTU_4096;
	attr->lid = fault("roce") ? 0 : lid, attr->flags = fault("grh-required") ? IBV_QPF_GRH_REQUIRED : 0;
	attr->link_layer = fault("roce") ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND;
	return port == 1 ? 0 : EINVAL;
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context) {
	struct ibv_pd *pd = calloc(1, sizeof *pd);
	return pd->context = context, pd;
}

static struct ibv_mr *add_mr(struct ibv_pd *pd, void *shown, uint64_t iova, size_t size, uintptr_t memory, int access) {
	struct allocation *gpu = gpu_find(memory, size);
	if (access != (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)) REFUSE(EINVAL);
	require(!gpu || gpu->synchronous, "GPU memory was registered without SYNC_MEMOPS");
	struct ibv_mr *mr = calloc(1, sizeof *mr);
	mr->pd = pd, mr->addr = shown, mr->length = size, mr->lkey = mr->rkey = region_add(iova, size, memory);
	return pd->handle++, mr;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *address, size_t size, int access) {
	FAULT_ERRNO(gpu_find((uintptr_t)address, size) ? "register-gpu" : "register-host");
	return add_mr(pd, address, (uintptr_t)address, size, (uintptr_t)address, access);
}

#ifndef OLD
/* meet holds the NIC for this process alone, and waits until so many processes have come this far. */
static void meet(const char *nic, int processes) {
	int fd = open(setting("STANDIN_STATE", ""), O_RDWR | O_APPEND), arrived = 0;
	struct flock lock = {.l_type = F_WRLCK, .l_start = nic[strlen(nic) - 1], .l_len = 1};
	require(!fcntl(fd, F_SETLK, &lock), "two tests share a NIC");
	require(write(fd, "m", 1) == 1, "no state file");
	for (char c, at = 0; arrived < processes; usleep(1000))
		while (pread(fd, &c, 1, at) == 1) at++, arrived += c == 'm';
}

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t size, uint64_t iova, int fd, int access) {
	FAULT_ERRNO("register-dma-buf");
	uintptr_t start = dmabuf_address(fd);
	if (!start) REFUSE(EBADF);
	if ((offset ^ iova) % getpagesize() || !gpu_find(start + offset, size)) REFUSE(EINVAL);
	if (fault("meet")) meet(pd->context->device->name, fault("meet"));
	/* Through a translating IOMMU the NIC can reach the wrong memory, and read back from it just what it wrote. */
	uintptr_t memory = fault("wrong-memory") ? gpu_alloc(size, 1)->address : start + offset;
	return add_mr(pd, (void *)offset, iova, size, memory, access);
}
#endif

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int size, void *user, struct ibv_comp_channel *channel, int vector) {
	struct ibv_cq *cq = calloc(1, sizeof *cq);
	return cq->context = context, cq->cqe = size, cq;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr) {
	FAULT_ERRNO("ibv_create_qp");
	if (attr->qp_type != IBV_QPT_RC || !attr->send_cq || !attr->recv_cq || attr->srq || !attr->cap.max_send_sge) REFUSE(EINVAL);
	require(attr->send_cq->cqe >= (room = attr->cap.max_send_wr), "a completion queue that can overrun");
	struct ibv_qp *qp = calloc(1, sizeof *qp);
	qp->context = pd->context, qp->qp_num = getpid();
	return wire_listen(), queue_pairs++, qp;
}

static int reaches(struct ibv_ah_attr *path) {
	int routed = path->is_global && path->grh.hop_limit && path->grh.dgid.global.interface_id;
	if (fault("roce")) return routed && path->grh.sgid_index == roce_gid_index;
	return path->dlid == lid && (routed || !fault("grh-required"));
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask) {
	static const int masks[] = {
		[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		[IBV_QPS_RTS] = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC,
	};
	if (attr->qp_state != qp->state + 1 || attr->qp_state > IBV_QPS_RTS || mask != (IBV_QP_STATE | masks[attr->qp_state])) return EINVAL;
	if (attr->qp_state == IBV_QPS_INIT) {
		if ((on_port = attr->port_num) != 1 || !(attr->qp_access_flags & IBV_ACCESS_REMOTE_WRITE)) return EINVAL;
	} else if (attr->qp_state == IBV_QPS_RTR) {
		FAULT("connect");
		if (attr->ah_attr.port_num != on_port || !attr->path_mtu || (fault("roce") && !attr->ah_attr.is_global)) return EINVAL;
		partner = reaches(&attr->ah_attr) ? attr->dest_qp_num : 0;
	}
	return qp->state = attr->qp_state, 0;
}

int ibv_destroy_qp(struct ibv_qp *qp) { FAULT("ibv_destroy_qp"); return queue_pairs--, 0; }
int ibv_destroy_cq(struct ibv_cq *cq) { return queue_pairs ? EBUSY : 0; }
int ibv_dereg_mr(struct ibv_mr *mr) { return region_remove(mr->lkey), mr->pd->handle--, 0; }
int ibv_dealloc_pd(struct ibv_pd *pd) { return pd->handle || queue_pairs ? EBUSY : 0; }
int ibv_close_device(struct ibv_context *context) { return 0; }
