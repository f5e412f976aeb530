package verbs

import (
	"encoding/binary"
	"errors"
	"os"

	"github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer/internal/dl"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer/internal/failure"
)

// These mirror infiniband/mlx5dv.h.
const (
	uarBlueFlame = 0
	uarDedicated = 1 << 31
	umemDMABuf   = 1
)

type devxUAR struct {
	register uintptr `c:"reg_addr"`
}

type devxUmemIn struct {
	address   uintptr `c:"addr"`
	size      uintptr `c:"size"`
	access    uint32  `c:"access"`
	pageSizes uint64  `c:"pgsz_bitmap"`
	mask      uint64  `c:"comp_mask"`
	fd        int32   `c:"dmabuf_fd"`
}

// The firmware's QUERY_HCA_CAP command. Its fields are big-endian, and the offsets count from the start of the reply.
const (
	queryCapabilities   = 0x100
	generalCapabilities = 0x1
	atomicCapabilities  = 0x7
	replySize           = 4112

	blueFlameSizeAt    = 93 // log2, in the low five bits
	atomicOperationsAt = 34
	atomicSizesQPAt    = 38
	atomicSizesDCAt    = 42

	neededOperations = 0xf // compare-and-swap, fetch-and-add, and their masked forms
	neededSizes      = 0xc // 4 and 8 bytes
)

// doorbellRecord is the size of the smallest thing that the NIC reads from a queue's memory.
const doorbellRecord = 8

// DEVX is direct access to an mlx5 NIC's firmware, which IBGDA builds its queues with.
type DEVX struct {
	lib           *dl.Library
	context       uintptr
	blueFlameSize int
}

// DEVX proves that the open device takes firmware commands. Opening succeeds without them.
func (d *Device) DEVX() (*DEVX, error) {
	lib, err := dl.Open("libmlx5.so.1")
	if err != nil {
		return nil, err
	}
	x := &DEVX{lib: lib, context: d.context}
	reply, err := x.query(generalCapabilities)
	x.blueFlameSize = 1 << (reply[blueFlameSizeAt] & 0x1f)
	return x, err
}

func (x *DEVX) query(capabilities uint16) (*[replySize]byte, error) {
	command, reply := dl.New([16]byte{}), dl.New([replySize]byte{})
	binary.BigEndian.PutUint16(command[0:], queryCapabilities)
	binary.BigEndian.PutUint16(command[6:], capabilities)
	return reply, x.lib.Call("mlx5dv_devx_general_cmd", x.context, dl.Addr(command), uintptr(len(command)), dl.Addr(reply), replySize)
}

// WithDoorbell lends use one of the NIC's doorbell registers.
func (x *DEVX) WithDoorbell(use func(address uintptr, size int) error) error {
	size := 8
	uar, err := x.lib.Create("mlx5dv_devx_alloc_uar", x.context, uarDedicated)
	if err != nil {
		size = x.blueFlameSize
		if uar, err = x.lib.Create("mlx5dv_devx_alloc_uar", x.context, uarBlueFlame); err != nil {
			return err
		}
	}
	return errors.Join(use(dl.At[devxUAR](uar).register, size), x.lib.Do("mlx5dv_devx_free_uar", uar))
}

// TryQueueDMABuf registers a dma-buf as queue memory, and lets it go.
func (x *DEVX) TryQueueDMABuf(fd int) error {
	return x.tryQueue("mlx5dv_devx_umem_reg_ex", x.context, dl.Addr(dl.New(devxUmemIn{
		address: 0, // the offset within the dma-buf
		size:    doorbellRecord, access: accessLocalWrite, pageSizes: ^uint64(os.Getpagesize() - 1), mask: umemDMABuf, fd: int32(fd),
	})))
}

// TryQueuePeermem registers peer memory as queue memory, and lets it go.
func (x *DEVX) TryQueuePeermem(address uintptr) error {
	return x.tryQueue("mlx5dv_devx_umem_reg", x.context, address, doorbellRecord, accessLocalWrite)
}

func (x *DEVX) tryQueue(call string, args ...uintptr) error {
	umem, err := x.lib.Create(call, args...)
	if err != nil {
		return err
	}
	return x.lib.Call("mlx5dv_devx_umem_dereg", umem)
}

// CheckAtomics requires the atomic operations that NVSHMEM does.
func (x *DEVX) CheckAtomics() error {
	reply, err := x.query(atomicCapabilities)
	if err != nil {
		return err
	}
	field := func(at int) uint16 { return binary.BigEndian.Uint16(reply[at:]) }
	operations, qp, dc := field(atomicOperationsAt), field(atomicSizesQPAt), field(atomicSizesDCAt)
	if operations&neededOperations != neededOperations || qp&dc&neededSizes != neededSizes {
		return failure.New(failure.Unsupported, 0, "the NIC has atomic operations %#x in sizes %#x and %#x, and NVSHMEM needs %#x in %#x",
			operations, qp, dc, neededOperations, neededSizes)
	}
	return nil
}
