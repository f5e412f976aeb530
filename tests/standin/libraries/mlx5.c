/* libmlx5's DEVX, built on the real header. */
#include "standin.h"
#include <infiniband/mlx5dv.h>

enum { log_blue_flame = 9 };

int mlx5dv_devx_general_cmd(struct ibv_context *context, const void *in, size_t in_size, void *out, size_t out_size) {
	const uint8_t *command = in;
	uint8_t *capabilities = (uint8_t *)out + 16;
	FAULT("devx");
	if (in_size != 16 || out_size != 16 + 4096 || command[0] != 1 || command[1] || command[6]) return EINVAL;
	if (command[7] == 1) return capabilities[77] = 0x80 | log_blue_flame, 0;
	if (command[7] != 7) return EINVAL;
	capabilities[19] = fault("no-masked-atomics") ? 0x3 : 0xf;
	capabilities[23] = 0x3c, capabilities[27] = fault("no-dc-atomics") ? 0 : 0x3c;
	return 0;
}

/* The register holds its own size, for the stand-in of CUDA to compare. */
struct mlx5dv_devx_uar *mlx5dv_devx_alloc_uar(struct ibv_context *context, uint32_t flags) {
	if (flags != MLX5DV_UAR_ALLOC_TYPE_BF && (flags != 1u << 31 || fault("no-dedicated-uar"))) REFUSE(EOPNOTSUPP);
	struct mlx5dv_devx_uar *uar = calloc(1, sizeof *uar);
	uar->base_addr = calloc(1, 4096), uar->reg_addr = (char *)uar->base_addr + 2048;
	*(size_t *)uar->reg_addr = flags ? 8 : 1 << log_blue_flame;
	return uar;
}

void mlx5dv_devx_free_uar(struct mlx5dv_devx_uar *uar) { free(uar); }

static struct mlx5dv_devx_umem *add_umem(uintptr_t address, size_t size, uint32_t access) {
	if (!gpu_find(address, size) || !size || access != IBV_ACCESS_LOCAL_WRITE) REFUSE(EINVAL);
	struct mlx5dv_devx_umem *umem = calloc(1, sizeof *umem);
	return umem->umem_id = region_add(address, size, address), umem;
}

struct mlx5dv_devx_umem *mlx5dv_devx_umem_reg(struct ibv_context *context, void *address, size_t size, uint32_t access) {
	FAULT_ERRNO("umem");
	return add_umem((uintptr_t)address, size, access);
}

struct mlx5dv_devx_umem *mlx5dv_devx_umem_reg_ex(struct ibv_context *context, struct mlx5dv_devx_umem_in *in) {
	FAULT_ERRNO("umem-dma-buf");
	if (in->comp_mask != MLX5DV_UMEM_MASK_DMABUF || !(in->pgsz_bitmap & getpagesize())) REFUSE(EINVAL);
	return add_umem(dmabuf_address(in->dmabuf_fd) + (uintptr_t)in->addr, in->size, in->access);
}

int mlx5dv_devx_umem_dereg(struct mlx5dv_devx_umem *umem) { return region_remove(umem->umem_id), 0; }
