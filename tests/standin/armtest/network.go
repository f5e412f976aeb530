package armtest

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

func (s *Server) newSecurityGroup(r *resource) (func() *answer, *answer) {
	var priorities []int
	for _, rule := range r.body.List("properties.securityRules") {
		p := asObject(rule["properties"])
		priority, _ := strconv.Atoi(p.Text("priority"))
		for _, name := range []string{"access", "direction", "protocol", "sourcePortRange", "destinationPortRange", "destinationAddressPrefix"} {
			if p[name] == nil {
				return nil, refuse(400, "SecurityRuleParameterMissing", "the rule %s lacks %s", rule["name"], name)
			}
		}
		if priority < 100 || priority > 4096 || slices.Contains(priorities, priority) || (p["sourceAddressPrefix"] == nil) == (p["sourceAddressPrefixes"] == nil) {
			return nil, refuse(400, "SecurityRuleConflict", "the rule %s needs a priority of its own, and one kind of source", rule["name"])
		}
		priorities = append(priorities, priority)
	}
	return nil, nil
}

func (s *Server) newNetwork(r *resource) (func() *answer, *answer) {
	space, err := netip.ParsePrefix(r.body.Text("properties.addressSpace.addressPrefixes.0"))
	if err != nil || space.Overlaps(netip.MustParsePrefix("172.16.0.0/16")) {
		return nil, invalid("the address space is missing, or overlaps InfiniBand's")
	}
	return func() *answer {
		for _, subnet := range r.body.List("properties.subnets") {
			id := r.id + "/subnets/" + subnet.Text("name")
			s.add(&resource{id: id, kind: kindOf(id), body: Object{"location": r.body["location"]}})
		}
		return nil
	}, nil
}

// address is on loopback, whatever the subnet says, so that callers can reach it and reach nothing else.
func (s *Server) address() string {
	s.addresses++
	return fmt.Sprintf("127.77.%d.%d", s.addresses/250, s.addresses%250+1)
}

func (s *Server) newPublicIP(r *resource) (func() *answer, *answer) {
	if r.body.Text("sku.name") != "Standard" || r.body.Text("properties.publicIPAllocationMethod") != "Static" {
		return nil, invalid("a public address must be Standard and Static")
	}
	return func() *answer { r.body.set("properties.ipAddress", s.address()); return nil }, nil
}

const ipConfiguration = "properties.ipConfigurations.0.properties"

func (s *Server) newNIC(r *resource) (func() *answer, *answer) {
	for i, path := range []string{ipConfiguration + ".subnet.id", ipConfiguration + ".publicIPAddress.id", "properties.networkSecurityGroup.id"} {
		if id := r.body.Text(path); id != "" || i == 0 {
			if _, refusal := s.use(r, id); refusal != nil {
				return nil, refusal
			}
		}
	}
	return func() *answer { asObject(r.body.Get(ipConfiguration))["privateIPAddress"] = s.address(); return nil }, nil
}

// listen lets connections through to a VM as its security group would. A Standard public address is closed without one.
func (s *Server) listen(vm, nic *resource) (err error) {
	host, open := nic.body.Text(ipConfiguration+".privateIPAddress"), true
	if ip := s.find(nic.body.Text(ipConfiguration + ".publicIPAddress.id")); ip != nil {
		host, open = ip.body.Text("properties.ipAddress"), false
	}
	var rules []Object
	if group := s.find(nic.body.Text("properties.networkSecurityGroup.id")); group != nil {
		rules = group.body.clone().List("properties.securityRules")
	}
	slices.SortFunc(rules, func(a, b Object) int {
		return cmp.Compare(a.Get("properties.priority").(float64), b.Get("properties.priority").(float64))
	})
	if vm.listener, err = net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(s.Port))); err != nil {
		return err
	}
	go func(listener net.Listener, guest Guest) {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			if s.admits(rules, conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap(), open) {
				go guest.Serve(conn)
			} else {
				conn.Close()
			}
		}
	}(vm.listener, vm.guest)
	return nil
}

func (s *Server) admits(rules []Object, from netip.Addr, otherwise bool) bool {
	for _, rule := range rules {
		sources := strings.Fields(strings.Trim(rule.Text("properties.sourceAddressPrefixes"), "[]") + " " + rule.Text("properties.sourceAddressPrefix"))
		if rule.Text("properties.destinationPortRange") == strconv.Itoa(s.Port) && slices.ContainsFunc(sources, func(source string) bool {
			prefix, _ := netip.ParsePrefix(source)
			return source == "*" || source == from.String() || prefix.Contains(from)
		}) {
			return rule.Text("properties.access") == "Allow"
		}
	}
	return otherwise
}
