package validate

import (
	"context"
	"fmt"
	"net"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
)

// checkWithPeer runs the probe on one node while the other serves.
func (x examination) checkWithPeer(ctx context.Context, p, peer probe) Evidence {
	peerHost := peer.machine.PeerHost
	// A signal from sshd does not get past sudo, so the server notes its process id. Should this side vanish,
	// timeout ends the server all the same.
	pidFile := peer.path("serve.pid")
	serve := append([]string{"sh", "-c", `echo $$ >"$0" && exec "$@"`, pidFile, "timeout", fmt.Sprint(x.job.ProbeTimeout.Seconds())},
		x.command(peer, "serve", "--token-file", peer.path(tokenFile), "--timeout", x.job.ProbeTimeout.String())...)
	var failure error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, failure = peer.Output(ctx, peer.asRoot(serve...)...)
	}()
	defer func() {
		ctx, cancel := Afterwards(ctx)
		defer cancel()
		if _, err := peer.Run(ctx, peer.asRoot("sh", "-c", `kill "$(cat "$0")"`, pidFile)...); err != nil {
			x.job.Progress(fmt.Sprintf("hpcprobe serve is left running on %s until its time limit: %v", peerHost, err))
		}
		select {
		case <-ended:
		case <-ctx.Done():
		}
	}()

	found := x.check(ctx, p, "--peer", bracketed(peerHost), "--token-file", p.path(tokenFile))
	select {
	case <-ended:
		if failure != nil && ctx.Err() == nil {
			found.Gate = append(found.Gate, report.Check{
				ID: ProbeID, Status: report.Skip, Evidence: fmt.Sprintf("the peer %s stopped serving: %v", peerHost, failure),
			})
		}
	default:
	}
	return found
}

// bracketed keeps the end of an IPv6 address from being read as a port.
func bracketed(host string) string { return strings.TrimSuffix(net.JoinHostPort(host, ""), ":") }
