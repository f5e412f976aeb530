package provisioners

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/lock/mirror"
	"github.com/hpcimage/packer-plugin-hpc/provisioners/signing"
	"github.com/hpcimage/packer-plugin-hpc/recipes"
)

// LoadStack reads the attributes stack, stack_vars and mirror. It plans, so that `packer validate` finds the mistakes.
func LoadStack(path string, vars, mirrors map[string]string) (stack *recipes.Stack, plan recipes.Plan, err error) {
	if path == "" {
		return nil, plan, errors.New(`stack is required, as in stack = "${path.root}/stack.hcl"`)
	}
	if stack, err = recipes.Load(path); err != nil {
		return nil, plan, err
	}
	if plan, err = stack.Plan(vars); err != nil {
		return nil, plan, err
	}
	_, err = mirror.NewSet(plan, mirrors)
	return stack, plan, err
}

// LoadKey reads the attributes signing_key, signing_certificate and signing_key_password. Without them there is no key.
func LoadKey(key, certificate, password string) (*signing.Key, error) {
	switch {
	case key == "" && certificate == "":
		return nil, nil
	case key == "" || certificate == "":
		return nil, errors.New("signing_key and signing_certificate go together: set both")
	case strings.Contains(key, "PRIVATE KEY"):
		return nil, errors.New("signing_key holds a key itself: give the path of its file")
	}
	loaded, err := signing.Load(context.Background(), key, certificate, password)
	if err != nil {
		return nil, fmt.Errorf("signing_key: %w", err)
	}
	return loaded, nil
}
