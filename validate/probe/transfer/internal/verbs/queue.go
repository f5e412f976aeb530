package verbs

import (
	"time"

	"github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer/internal/dl"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer/internal/failure"
)

// depth is how many writes a stream keeps in flight.
const depth = 4

// Queue is a reliable connected queue pair with its completion queue.
type Queue struct {
	// Endpoint is what the other end connects to.
	Endpoint Endpoint

	lib               *dl.Library
	pair, completions uintptr
	// ibv_post_send and ibv_poll_cq are inline functions that call these, from the context.
	postSend, pollCQ dl.Func
	port, gidIndex   uint8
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
func (d *Device) NewQueue(port, gidIndex int, gid [16]byte, patience time.Duration) (*Queue, error) {
	attr := dl.New(ibvPortAttr{})
	if err := d.lib.Call("ibv_query_port", d.context, uintptr(port), dl.Addr(attr)); err != nil {
		return nil, err
	}
	completions, err := d.lib.Create("ibv_create_cq", d.context, 2*depth, 0, 0, 0)
	if err != nil {
		return nil, err
	}
	pair, err := d.lib.Create("ibv_create_qp", d.domain, dl.Addr(dl.New(ibvQPInitAttr{
		sendCQ: completions, recvCQ: completions, qpType: typeRC,
		maxSendWR: 2 * depth, maxRecvWR: 1, maxSendSGE: 1, maxRecvSGE: 1,
	})))
	if err != nil {
		return nil, err
	}
	ops := dl.At[ibvContext](d.context)
	q := &Queue{
		Endpoint: Endpoint{Number: dl.At[ibvQP](pair).number, LID: attr.lid, GID: gid, MTU: attr.activeMTU},
		lib:      d.lib, pair: pair, completions: completions,
		postSend: dl.Func(ops.postSend), pollCQ: dl.Func(ops.pollCQ),
		port: uint8(port), gidIndex: uint8(gidIndex), patience: patience,
		global:  attr.linkLayer == linkEthernet || attr.flags&flagGRHRequired != 0,
		request: dl.New(ibvSendWR{}), entry: dl.New(ibvSGE{}), rejected: dl.New(uintptr(0)), completion: dl.New(ibvWC{}),
	}
	d.queues = append(d.queues, q)
	return q, q.modify(maskInit, ibvQPAttr{state: stateInit, port: q.port, access: access})
}

// Connect makes the queue pair ready to send to another, or to itself.
func (q *Queue) Connect(to Endpoint) error {
	receive := ibvQPAttr{
		state: stateRTR, pathMTU: min(q.Endpoint.MTU, to.MTU), destQP: to.Number, destLID: to.LID, pathPort: q.port,
		maxPartnerReads: 1, minRNRTimer: 12,
	}
	if q.global {
		receive.isGlobal, receive.destGID, receive.gidIndex, receive.hopLimit = 1, to.GID, q.gidIndex, 255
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

// Stream repeats a write for a while and returns the bandwidth in Gb/s.
func (q *Queue) Stream(from, to Region, size int, duration time.Duration) (float64, error) {
	start, posted, done := time.Now(), 0, 0
	for posted == 0 || done < posted {
		for posted-done < depth && (posted == 0 || time.Since(start) < duration) {
			if err := q.post(opWrite, from, to, size); err != nil {
				return 0, err
			}
			posted++
		}
		if err := q.await(); err != nil {
			return 0, err
		}
		done++
	}
	return float64(done) * float64(size) * 8 / float64(time.Since(start).Nanoseconds()), nil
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
		late := time.Since(start) > q.patience
		count, _ := q.pollCQ.Call(q.completions, 1, dl.Addr(q.completion))
		switch status := int(q.completion.status); {
		case int32(count) < 0:
			return failure.New(failure.Other, 0, "ibv_poll_cq returned %d", int32(count))
		case int32(count) > 0 && status == 0:
			return nil
		case int32(count) > 0:
			return failure.New(failure.Completion, status, "the transfer completed with status %d (%s), vendor error %d",
				status, q.lib.Text("ibv_wc_status_str", uintptr(status)), q.completion.vendorError)
		case late:
			return failure.New(failure.Silence, 0, "the transfer did not complete within %s", q.patience)
		}
	}
}
