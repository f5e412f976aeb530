package validate

import (
	"context"
	"fmt"
	"net"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
)

// checkWithPeer runs the probe on one node while the other serves.
func (t trial) checkWithPeer(ctx context.Context, k, peer kit, peerHost string) (evidence, error) {
	// A signal from sshd does not get past sudo, so the server notes its process id. Should this side vanish,
	// timeout ends the server all the same.
	pidFile := peer.path("serve.pid")
	serve := []string{"sh", "-c", `echo $$ >"$0" && exec "$@"`, pidFile, "timeout", fmt.Sprint(t.ProbeTimeout.Seconds()),
		peer.path(probeFile), "serve", "--token-file", peer.path(tokenFile), "--load-modules"}
	if t.profile != nil {
		serve = append(serve, "--profile", peer.path(profileFile))
	}
	var failure error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, failure = peer.Output(ctx, peer.asRoot(serve...)...)
	}()
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWords)
		defer cancel()
		if _, err := peer.Run(ctx, peer.asRoot("sh", "-c", `kill "$(cat "$0")"`, pidFile)...); err != nil {
			t.Progress(fmt.Sprintf("hpcprobe serve is left running on %s until its time limit: %v", peerHost, err))
		}
		select {
		case <-ended:
		case <-ctx.Done():
		}
	}()

	found, err := t.check(ctx, k, "--peer", bracketed(peerHost), "--token-file", k.path(tokenFile))
	select {
	case <-ended:
		if failure != nil && ctx.Err() == nil {
			found.gate = append(found.gate, report.Check{
				ID: probeID, Status: report.Skip, Evidence: fmt.Sprintf("the peer %s stopped serving: %v", peerHost, failure),
			})
		}
	default:
	}
	return found, err
}

// bracketed keeps the end of an IPv6 address from being read as a port.
func bracketed(host string) string { return strings.TrimSuffix(net.JoinHostPort(host, ""), ":") }
