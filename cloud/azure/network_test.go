//go:build sdk_models

package azure

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
)

// The SDK's models drop a field that they do not know, so ours come back whole only if each is spelt right.
func TestNetworkBodiesFitTheSDK(t *testing.T) {
	space, other := addresses{[]string{"10.0.0.0/24"}}, reference{"id"}
	fits[armnetwork.VirtualNetworkPropertiesFormat](t, virtualNetwork{space, []named[addresses]{{"vms", space}}})
	fits[armnetwork.SecurityGroupPropertiesFormat](t, securityGroup{[]named[securityRule]{{"ssh", securityRule{100, "Allow", "Inbound", "Tcp", "*", space.Prefixes, "*", "*", "22"}}}})
	fits[armnetwork.PublicIPAddressPropertiesFormat](t, publicIP{"Static", "203.0.113.7"})
	fits[armnetwork.InterfacePropertiesFormat](t, networkInterface{true, other, []named[ipConfiguration]{{"primary", ipConfiguration{other, other, "10.0.0.4"}}}})
}

func fits[Model, Ours any](t *testing.T, ours Ours) {
	var (
		model Model
		back  Ours
	)
	data, err := json.Marshal(ours)
	if err == nil {
		err = json.Unmarshal(data, &model)
	}
	if err == nil {
		data, err = json.Marshal(model)
	}
	if err != nil || json.Unmarshal(data, &back) != nil || !reflect.DeepEqual(back, ours) {
		t.Errorf("%+v came back as %s: %v", ours, data, err)
	}
}
