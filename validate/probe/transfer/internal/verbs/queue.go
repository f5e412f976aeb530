package verbs

import (
	"time"

	"github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer/internal/dl"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer/internal/failure"
)

// A measurement keeps from shallowest to deepest writes in flight. The latter is perftest's default.
const shallowest, deepest = 4, 128

// spin is longer than a real NIC needs for a write. A software one needs the CPU that polling would take.
const spin = 10 * time.Millisecond

// Addressing is what a fabric wants of a packet besides its destination.
type Addressing struct {
	// KeyIndex is the place of the partition key in the port's table, and GIDIndex that of GID.
	KeyIndex     uint16   `json:"key_index"`
	GIDIndex     uint8    `json:"gid_index"`
	GID          [16]byte `json:"gid"`
	ServiceLevel uint8    `json:"service_level"`
	TrafficClass uint8    `json:"traffic_class"`
}

// Queue is a reliable connected queue pair with its completion queue.
type Queue struct {
	// Endpoint is what the other end connects to.
	Endpoint Endpoint

	lib               *dl.Library
	pair, completions uintptr
	// ibv_post_send and ibv_poll_cq are inline functions that call these, from the context.
	postSend, pollCQ dl.Func
	port             uint8
	addressing       Addressing
	global           bool
	patience         time.Duration

	request    *ibvSendWR
	entry      *ibvSGE
	rejected   *uintptr
	completion *ibvWC
}

// Endpoint is the address of a queue pair.
type Endpoint struct {
	Number uint32   `json:"number"`
	LID    uint16   `json:"lid"`
	GID    [16]byte `json:"gid"`
	MTU    uint32   `json:"mtu"`
}

// NewQueue makes a queue pair on a port. A work request may take as long as patience.
func (d *Device) NewQueue(port int, a Addressing, patience time.Duration) (*Queue, error) {
	attr := dl.New(ibvPortAttr{})
	if err := d.lib.Call("ibv_query_port", d.context, uintptr(port), dl.Addr(attr)); err != nil {
		return nil, err
	}
	completions, err := d.lib.Create("ibv_create_cq", d.context, deepest, 0, 0, 0)
	if err != nil {
		return nil, err
	}
	pair, err := d.lib.Create("ibv_create_qp", d.domain, dl.Addr(dl.New(ibvQPInitAttr{
		sendCQ: completions, recvCQ: completions, qpType: typeRC,
		maxSendWR: deepest, maxRecvWR: 1, maxSendSGE: 1, maxRecvSGE: 1,
	})))
	if err != nil {
		return nil, err
	}
	ops := dl.At[ibvContext](d.context)
	q := &Queue{
		Endpoint: Endpoint{Number: dl.At[ibvQP](pair).number, LID: attr.lid, GID: a.GID, MTU: attr.activeMTU},
		lib:      d.lib, pair: pair, completions: completions,
		postSend: dl.Func(ops.postSend), pollCQ: dl.Func(ops.pollCQ),
		port: uint8(port), addressing: a, patience: patience,
		global:  attr.linkLayer == linkEthernet || attr.flags&flagGRHRequired != 0,
		request: dl.New(ibvSendWR{}), entry: dl.New(ibvSGE{}), rejected: dl.New(uintptr(0)), completion: dl.New(ibvWC{}),
	}
	d.queues = append(d.queues, q)
	return q, q.modify(maskInit, ibvQPAttr{state: stateInit, port: q.port, keyIndex: a.KeyIndex, access: access})
}

// Connect makes the queue pair ready to send to another, or to itself.
func (q *Queue) Connect(to Endpoint) error {
	receive := ibvQPAttr{
		state: stateRTR, pathMTU: min(q.Endpoint.MTU, to.MTU), destQP: to.Number, destLID: to.LID, pathPort: q.port,
		serviceLevel: q.addressing.ServiceLevel, maxPartnerReads: 1, minRNRTimer: 12,
	}
	if q.global {
		receive.isGlobal, receive.destGID, receive.hopLimit = 1, to.GID, 255
		receive.gidIndex, receive.trafficClass = q.addressing.GIDIndex, q.addressing.TrafficClass
	}
	if err := q.modify(maskRTR, receive); err != nil {
		return err
	}
	// Each try waits 4.096 µs × 2^17, so a dead path is reported in about four seconds.
	return q.modify(maskRTS, ibvQPAttr{state: stateRTS, timeout: 17, retries: 7, rnrRetries: 7, maxReads: 1})
}

func (q *Queue) modify(mask uintptr, attr ibvQPAttr) error {
	return q.lib.Call("ibv_modify_qp", q.pair, dl.Addr(dl.New(attr)), mask)
}

// Write makes one RDMA write and waits for it.
func (q *Queue) Write(from, to Region, size int) error {
	if err := q.post(opWrite, from, to, size); err != nil {
		return err
	}
	return q.await()
}

// Read makes one RDMA read and waits for it.
func (q *Queue) Read(into, from Region, size int) error {
	if err := q.post(opRead, into, from, size); err != nil {
		return err
	}
	return q.await()
}

// Measure repeats a write for a while and returns the bandwidth in Gb/s. A warm-up comes first, in which the queue
// deepens only as fast as the NIC empties it: Soft-RoCE would take minutes over a full one.
func (q *Queue) Measure(from, to Region, size int, duration time.Duration) (float64, error) {
	depth := 1
	for start := time.Now(); ; depth = min(2*depth, deepest) {
		if _, err := q.stream(from, to, size, depth, func(posted int) bool { return posted < depth }); err != nil {
			return 0, err
		}
		if time.Since(start) >= duration/5 {
			break
		}
	}
	start := time.Now()
	done, err := q.stream(from, to, size, max(depth, shallowest), func(posted int) bool { return posted == 0 || time.Since(start) < duration })
	return float64(done) * float64(size) * 8 / float64(time.Since(start).Nanoseconds()), err
}

// stream keeps writes in flight as long as more are wanted, and returns how many completed.
func (q *Queue) stream(from, to Region, size, depth int, more func(posted int) bool) (int, error) {
	for posted, done := 0, 0; ; done++ {
		for ; posted-done < depth && more(posted); posted++ {
			if err := q.post(opWrite, from, to, size); err != nil {
				return done, err
			}
		}
		if done == posted {
			return done, nil
		}
		if err := q.await(); err != nil {
			return done, err
		}
	}
}

// post never sends inline, which would have the CPU read a GPU address.
func (q *Queue) post(opcode uint32, local, remote Region, size int) error {
	*q.entry = ibvSGE{address: local.Address, length: uint32(size), lkey: local.LocalKey}
	*q.request = ibvSendWR{
		sgList: dl.Addr(q.entry), sgCount: 1, opcode: opcode, flags: sendSignaled,
		remoteAddress: remote.Address, rkey: remote.RemoteKey,
	}
	result, _ := q.postSend.Call(q.pair, dl.Addr(q.request), dl.Addr(q.rejected))
	return q.lib.Check("ibv_post_send", int(int32(result)))
}

func (q *Queue) await() error {
	for start := time.Now(); ; {
		// The clock is read first, so that a process that was itself held up looks once more before it gives up.
		waited := time.Since(start)
		count, _ := q.pollCQ.Call(q.completions, 1, dl.Addr(q.completion))
		switch status := int(q.completion.status); {
		case int32(count) < 0:
			return failure.New(failure.Other, 0, "ibv_poll_cq returned %d", int32(count))
		case int32(count) > 0 && status == 0:
			return nil
		case int32(count) > 0:
			return failure.New(failure.Completion, status, "the transfer completed with status %d (%s), vendor error %d",
				status, q.lib.Text("ibv_wc_status_str", uintptr(status)), q.completion.vendorError)
		case waited > q.patience:
			return failure.New(failure.Silence, 0, "the transfer did not complete within %s", q.patience)
		case waited > spin:
			time.Sleep(spin / 5)
		}
	}
}
