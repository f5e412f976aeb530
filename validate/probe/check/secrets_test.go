package check

import (
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path"
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/fixture"
)

const (
	// hush is in every made-up secret, so that a report can be searched for it.
	hush    = "Zq81xLw0pTe4"
	hashed  = "$6$salt$" + hush + hush + hush
	letters = hush + "abcdefghijklmnopqrstuv"
)

func noise(n int) string {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(data)
	return string(data)
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// keyring has the real tools make keys, and their public halves.
func keyring(t *testing.T) fixture.Tree {
	k := fixture.New(t)
	fixture.Tool(t, "openssl")
	fixture.Tool(t, "ssh-keygen")
	fixture.Run(t, k.Dir, "", "sh", "-ec", `
		ssh-keygen -q -t ed25519 -N '' -f ssh
		openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=node -keyout key -out cert
		openssl ec -in key -outform DER -out sec1
		openssl ec -in key -aes128 -passout pass:word -out legacy
		openssl pkcs8 -topk8 -in key -passout pass:word -outform DER -out encrypted
		openssl pkey -in key -pubout -outform DER -out public
		openssl x509 -in cert -outform DER -out cert.der
		openssl pkcs12 -export -inkey key -in cert -passout pass:word -out p12
		openssl pkcs12 -export -nokeys -in cert -passout pass:word -out trust
		mkdir -p home/.ssh release/tests; cp ssh home/.ssh/id; cp key release/tests/key.pem
		tar -cf tar home; tar -czf tgz home; tar -czf release.tgz release; gzip -k key`)
	return k
}

func TestCredentialsAreFoundAndNeverShown(t *testing.T) {
	k := keyring(t)
	key, filler := k.Read("/key"), strings.Repeat("a line of no interest\n", 11900)
	i := newImage(t)
	for name, content := range map[string]string{
		"/opt/site/deploy/a/b/id":                     k.Read("/ssh"),
		"/usr/share/site/bundle.crt":                  k.Read("/cert") + key,
		"/usr/lib/site/legacy":                        k.Read("/legacy"),
		"/var/lib/site/a":                             k.Read("/sec1"),
		"/var/lib/site/b":                             k.Read("/encrypted"),
		"/srv/site.bin":                               k.Read("/p12"),
		"/var/backups/home.tar":                       k.Read("/tar"),
		"/var/backups/home":                           k.Read("/tgz"),
		"/var/backups/k.gz":                           k.Read("/key.gz"),
		"/opt/account.json":                           fmt.Sprintf(`{"type": "service_account", "pem": %q}`, key),
		"/opt/values.yaml":                            "tls: |\n  " + strings.ReplaceAll(key, "\n", "\n  "),
		"/opt/windows.pem":                            strings.ReplaceAll("note\n"+key, "\n", "\r\n"),
		"/opt/across-two-windows":                     filler + strings.Repeat("-", 300) + "\n" + key + filler,
		"/usr/local/bin/agent":                        "\x7fELF\x00" + noise(1<<20) + key + noise(999),
		"/opt/admin.conf":                             "users:\n- user:\n    data: " + encoded(key) + "\n",
		"/opt/kube":                                   "kind: Config\nusers:\n- user:\n    token: dummy\n",
		"/root/.docker/config.json":                   `{"auths":{"registry.example":{"auth":"` + encoded("me:"+hush) + `"}}}`,
		"/etc/apt/auth.conf.d/site.conf":              "machine repo.example login me password dummy\n",
		"/etc/apt/auth.conf":                          "machine repo.example\n  login me\n  password dummy\n",
		"/etc/apt/sources.list.d/site.list":           "deb https://me:dummy@repo.example/debian trixie main\n",
		"/etc/yum.repos.d/site.repo":                  "[site]\nusername=me\npassword=" + hush + "\n",
		"/etc/pip.conf":                               "[global]\nindex-url = https://__token__:" + hush + "@index.example/simple\n",
		"/opt/conda/.condarc":                         "channels:\n  - https://channels.example/t/si-0a1b2c3d-0a1b-0a1b-0a1b-0a1b2c3d4e5f/site\n",
		"/usr/etc/npmrc":                              "//registry.example/:_authToken=dummy\n",
		"/root/.cache/huggingface/token":              "hf_dummy\n",
		"/root/.ngc/config":                           "apikey = dummy\n",
		"/root/.azure/service_principal_entries.json": `[{"client_id":"x"}]`,
		"/opt/principal.json":                         `[{"client_id":"x","client_secret":"dummy"}]`,
		"/opt/s3.ini":                                 "[default]\naws_secret_access_key = " + hush + "\n",
		"/opt/ids":                                    "AK" + "IAZQ2WX3EC4RV5TB6Y\n",
		"/opt/blob":                                   "https://store.example/a?sv=1&sig=" + letters + "%3D\n",
		"/opt/connection":                             "AccountName=a;AccountKey=" + encoded(letters) + ";Suffix=b\n",
		"/var/lib/ci/.git-credentials":                "x",
		"/opt/repo/.git/config":                       "[remote]\n\turl = https://gh" + "p_" + letters + "ab@git.example/a\n",
		"/opt/notes.md":                               "# Use hf" + "_" + letters + " for the model.\n",
		"/var/lib/ci/.bash_history":                   "ls\ndocker login -u me -p " + hush + " registry.example\n",
		"/opt/fetch.sh":                               "curl -s -H 'Authorization: Bearer " + hush + "' https://a.example\n",
		"/opt/user.sh":                                "echo 'root:" + hush + "' | chpasswd\n",
		"/opt/tool.py":                                "connect(user='me', password='" + hush + "')\n",
		"/etc/environment":                            "HF_TOKEN=dummy\n",
		"/etc/profile.d/site.sh":                      "export WANDB_API_KEY=\"" + hush + "\" # ours\r\n",
		"/opt/app/.env":                               "\xff\xfe" + strings.Join(strings.Split("DB_PASSWORD=dummy\r\n", ""), "\x00") + "\x00",
		"/etc/systemd/system/agent.service":           "[Service]\nEnvironment=\"A=1\" \"AGENT_SECRET=" + hush + "\"\n",
		"/etc/fstab":                                  "//files/share /share cifs username=me,password=" + hush + ",ro 0 0\n",
		"/etc/wireguard/wg0.conf":                     "[Interface]\nPrivateKey = " + encoded(letters[:32]) + "\n",
		"/etc/wireguard/wg1.conf":                     "PrivateKey = /" + encoded(letters[:32])[1:] + "\n",
		"/etc/odd.conf":                               "password: !" + hush + "\n",
		"/etc/wireguard/privatekey":                   encoded(letters[:32]) + "\n",
		"/etc/slurm/slurmdbd.conf":                    "StoragePass=" + hush + "\n",
		"/etc/sssd/sssd.conf":                         "ldap_default_authtok = " + hush + "\n",
		"/etc/nslcd.conf":                             "bindpw " + hush + "\n",
		"/etc/iscsi/iscsid.conf":                      "node.session.auth.password = " + hush + "\n",
		"/etc/ceph/admin.keyring":                     "[client.admin]\n\tkey = AQ" + letters + "ab==\n",
		"/etc/munge/munge.key":                        noise(1024),
		"/etc/slurm/slurm.key":                        noise(1024),
		"/var/spool/slurm/jwt_hs256.key":              noise(32),
		"/etc/luks/data.key":                          noise(100),
		"/etc/krb5.keytab":                            "\x05\x02dummy",
		"/opt/host":                                   "\x05\x02\x00\x00\x00\x40\x00\x02\x00\x07EXAMPLE" + noise(60),
		"/etc/ssh/authorized_keys/root":               k.Read("/ssh.pub"),
		"/etc/cloud/cloud.cfg.d/90-user.cfg":          "users:\n  - name: me\n    plain_text_passwd: dummy\n",
		"/etc/cloud/cloud.cfg.d/91-keys.cfg":          "ssh_authorized_keys:\n  - " + k.Read("/ssh.pub"),
		"/boot/user-data":                             "#cloud-config\nchpasswd:\n  list: |\n    root:dummy\n",
		"/root/anaconda-ks.cfg":                       "rootpw --iscrypted " + hashed + "\n",
		"/etc/shadow-":                                "root:" + hashed + ":1:::::\n",
		"/var/cache/debconf/passwords.dat":            "Name: db/password\nValue: " + hush + "\n",
	} {
		i.Write(name, content)
		r := i.check()
		if c := finding(t, r, report.CheckSealed); c.Status != report.Fail || c.Cause != "leftover-key" || !strings.Contains(c.Evidence, name) {
			t.Errorf("%s: %s: %s", name, c.Status, c.Evidence)
		}
		if text, err := json.Marshal(r); err != nil || strings.Contains(string(text), hush) || strings.Contains(string(text), "dummy") {
			t.Errorf("%s: the report shows the secret: %s", name, text)
		}
		i.Remove(name)
	}
}

func TestWhatOnlyLooksLikeACredentialPasses(t *testing.T) {
	k, i := keyring(t), newImage(t)
	for name, content := range map[string]string{
		"/etc/ssh/ssh_known_hosts":          "node " + k.Read("/ssh.pub"),
		"/etc/ssh/user_ca.pub":              k.Read("/ssh.pub"),
		"/etc/ssh/sshd_config.d/a.conf":     "PasswordAuthentication no\nPermitRootLogin prohibit-password\nAuthorizedKeysFile .ssh/authorized_keys\nTrustedUserCAKeys /etc/ssh/user_ca.pub\n",
		"/root/.ssh/authorized_keys":        "# cloud-init adds them\n",
		"/etc/ssl/site.pem":                 k.Read("/cert"),
		"/etc/ssl/site.key":                 k.Read("/public"),
		"/etc/ssl/site.der":                 k.Read("/cert.der"),
		"/etc/ssl/trust.p12":                k.Read("/trust"),
		"/opt/kube":                         "kind: Config\ncertificate-authority-data: " + encoded(k.Read("/cert")) + "\nclient-key: /run/key.pem\ntokenFile: /run/token\n",
		"/usr/src/release.tgz":              k.Read("/release.tgz"),
		"/etc/wireguard/publickey":          encoded(letters[:32]) + "\n",
		"/etc/wireguard/wg0.conf":           "[Peer]\nPublicKey = " + encoded(letters[:32]) + "\n",
		"/etc/apt/auth.conf.d/a.conf":       "# machine repo.example login me password dummy\n",
		"/etc/apt/sources.list":             "deb [signed-by=/etc/apt/a.key] https://repo.example:8443/a@b trixie main\n# deb https://me:dummy@repo.example a b\n",
		"/etc/site.conf":                    "password =\n;password = dummy\npassword_file = /run/a\ntoken = ${TOKEN}\nsecret: <yours>\napi_key: \"{{ key }}\"\nuse_password = false\nmax_token = 4096\nAPI_TOKEN=CHANGE_ME\n",
		"/etc/nsswitch.conf":                "passwd: files\nshadow: files systemd\n",
		"/etc/pam.d/common-password":        "password [success=1] pam_unix.so use_authtok try_first_pass\npassword requisite pam_deny.so\n",
		"/etc/sudoers.d/admins":             "%admins ALL=(ALL) NOPASSWD: ALL\nme ALL=(ALL) NOPASSWD:ALL\nops ALL = PASSWD: SERVICES\n",
		"/etc/cloud/cloud.cfg.d/a.cfg":      "ssh_pwauth: false\nchpasswd:\n  expire: true\nusers:\n  - lock_passwd: true\n    passwd: '!'\n    ssh_authorized_keys: []\n",
		"/etc/shadow":                       "root:*:1:::::\nme:!" + hashed + ":1:::::\nyou:!!:1:::::\n",
		"/etc/shadow-":                      "me:!" + hashed + ":1:::::\n",
		"/etc/passwd":                       "root:x:0:0::/root:/bin/sh\n+::::::\n",
		"/etc/systemd/system/agent.service": "[Service]\nEnvironmentFile=/run/agent.env\nLoadCredential=token:/run/token\nExecStart=/bin/a --token $TOKEN --password-file /run/a\n",
		"/etc/iscsi/initiatorname.iscsi":    "GenerateName=yes\n",
		"/opt/SHA256SUMS":                   manifest.Digest(nil) + "  token\n",
		"/opt/zoneinfo/Turkey":              noise(999),
		"/opt/a.sig":                        noise(256),
		"/opt/weights.bin":                  noise(1 << 20),
		"/opt/login.sh":                     "TOKEN=$(cat /run/token)\nPASSWORD=\"$1\"\nPASSWORD= run\nread -p 'Password: ' answer\ncurl -u \"me:$PASSWORD\" \"https://me:${PASSWORD}@a.example\"\necho \"Enter the password: now\"\n",
		"/opt/tool.py":                      "password = getpass()\ntoken = other\nHEADER = '-----BEGIN " + "PRIVATE KEY-----'\nconnect(password=password, api_key='name')\n",
		"/opt/README.md":                    "-----BEGIN " + "PRIVATE KEY-----\n...\nSet password: anything\nhttps://user:pass@host\nAK" + "IAIOSFODNN7EXAMPLE\nhf" + "_" + strings.Repeat("x", 34),
		"/opt/model/tokenizer_config.json":  `{"bos_token": "<s>", "unk_token": "[UNK]", "pad_token": "endoftext", "token": "hello"}`,
		"/opt/pod.yaml":                     "secret: site-tls\nsecretName: site-tls\nkey: node-role\n",
	} {
		i.Write(name, content)
		if c := finding(t, i.check(), report.CheckSealed); c.Status != report.Pass {
			t.Errorf("%s: %s: %s", name, c.Status, c.Evidence)
		}
		i.Remove(name)
	}
}

func TestPasswordsAndHiddenPlaces(t *testing.T) {
	k := keyring(t)
	play(t, newImage, []scenario{
		{"a service's password", write("/etc/shadow", "root:*:1:::::\nslurm:"+hashed+":1:::::\n"), "leftover-password"},
		{"one in DES", write("/etc/shadow", "root:abJnggxhB/yWI:1:::::\n"), "leftover-password"},
		{"one in passwd", write("/etc/passwd", "me:"+hashed+":9:9::/:/bin/sh\n"), "leftover-password"},
		{"none in passwd", write("/etc/passwd", "me::9:9::/:/bin/sh\n"), "leftover-password"},
		{"an initiator's name", write("/etc/iscsi/initiatorname.iscsi", "## Do not edit\nInitiatorName=iqn.2000-01.example:1\n"), "leftover-identity"},
		{"authorized keys of any name", all(write("/etc/passwd", "root:x:0:0::/root:/bin/sh\n"), write("/srv/logins/admin", k.Read("/ssh.pub")),
			write("/etc/ssh/sshd_config.d/a.conf", "authorizedkeysfile .ssh/a /srv/logins/%u\n")), "leftover-key"},
		{"behind a link", all(write("/srv/admins", k.Read("/ssh.pub")), func(i *image) { i.Link("/root/.ssh/authorized_keys", "/srv/admins") }), "leftover-key"},
		{"random bytes that are kept from users", all(write("/opt/cluster", noise(128)), chmod("/opt/cluster", 0o400)), "leftover-key"},
		{"a key in the initramfs alone", func(i *image) {
			i.initramfs(map[string]string{"etc/modprobe.d/zz.conf": i.Read(ourOptions), "cryptroot/unlock": k.Read("/key")})
		}, "leftover-key"},
	})
}

// installed enters a package in the manifest.
func installed(name string, locked bool) func(*image) {
	return func(i *image) {
		i.manifest.Packages = append(i.manifest.Packages, manifest.Package{Name: name, Version: "1-1", Locked: locked})
		i.promise()
	}
}

func TestAPackagesFilesPassUntilTheyChange(t *testing.T) {
	key := keyring(t).Read("/key")
	source, settings := "KEY = '''"+key+"'''\n", "password = dummy\n"
	const demo, module, conf, venv = "/usr/lib/tool/demo.pem", "/usr/lib/python3/tool/keys.py", "/etc/tool.conf", "/opt/venv/lib/site-packages/"
	deb := func(locked bool, file, content string) func(*image) {
		return all(write(file, content), installed("tool", locked), write("/var/lib/dpkg/status", "Package: tool\n"),
			write("/var/lib/dpkg/info/tool:amd64.md5sums", fmt.Sprintf("%x  %s\n", md5.Sum([]byte(content)), file[1:])))
	}
	conffile := all(write(conf, settings), installed("tool", true),
		write("/var/lib/dpkg/status", fmt.Sprintf("Package: tool\nConffiles:\n %s %x\n", conf, md5.Sum([]byte(settings)))))
	rpm := func(locked bool) func(*image) {
		return all(write(demo, key), installed("tool", locked), func(i *image) {
			work := fixture.New(i.T)
			work.Write("/p.spec", fmt.Sprintf("Name: tool\nVersion: 1\nRelease: 1\nSummary: s\nLicense: l\nBuildArch: noarch\n%%description\n"+
				"%%install\ninstall -D -m 644 %s%s %%{buildroot}%[2]s\n%%files\n%[2]s\n", i.Dir, demo))
			fixture.Run(i.T, work.Dir, "", "rpmbuild", "-bb", "--dbpath", work.Dir+"/db", "-D", "_topdir "+work.Dir, "-D", "_tmppath "+work.Dir, "p.spec")
			fixture.Run(i.T, work.Dir, "", "rpm", "--dbpath", i.Dir+"/var/lib/rpm", "--install", "--justdb", "--nodeps", "RPMS/noarch/tool-1-1.noarch.rpm")
		})
	}
	sum := sha256.Sum256([]byte(source))
	pip := all(write(venv+"tool/keys.py", source), write(venv+"tool/__pycache__/keys.cpython-313.pyc", "\x00"+key),
		write(venv+"tool-1.dist-info/RECORD", "tool/keys.py,sha256="+base64.RawURLEncoding.EncodeToString(sum[:])+",1\r\ntool-1.dist-info/RECORD,,\r\n"))
	appended := func(file, text string) func(*image) { return func(i *image) { i.Append(file, text) } }
	play(t, newImage, []scenario{
		{"a locked package's key", deb(true, demo, key), ""},
		{"that it puts to use", deb(true, "/etc/tool/key.pem", key), "leftover-key"},
		{"that was changed", all(deb(true, demo, key), appended(demo, "\n")), "leftover-key"},
		{"a token appended to its script", all(deb(true, "/usr/bin/tool", "#!/bin/sh\n"), appended("/usr/bin/tool", "export A_TOKEN="+hush+"\n")), "leftover-key"},
		{"a key within its program", deb(true, "/usr/bin/tool", "\x7fELF\x00"+key), ""},
		{"one appended to it", all(deb(true, "/usr/bin/tool", "\x7fELF\x00"+noise(1<<20)), appended("/usr/bin/tool", key)), "leftover-key"},
		{"its settings", conffile, ""},
		{"once edited", all(conffile, write(conf, "password = "+hush+"\n")), "leftover-key"},
		{"an unlocked package's source", deb(false, module, source), ""},
		{"its tests", deb(false, path.Dir(module)+"/tests/key.pem", key), ""},
		{"any other key of it", deb(false, "/opt/site/deploy.pem", key), "leftover-key"},
		{"and its settings", deb(false, conf, settings), "leftover-key"},
		{"a locked rpm's key", rpm(true), ""},
		{"changed", all(rpm(true), appended(demo, "\n")), "leftover-key"},
		{"an unlocked rpm's", rpm(false), "leftover-key"},
		{"pip's source", pip, ""},
		{"edited", all(pip, appended(venv+"tool/keys.py", "\n")), "leftover-key"},
		{"compiled, without the source", all(pip, remove(venv+"tool/keys.py")), "leftover-key"},
		{"the site's own project", all(pip, write(venv+"tool-1.dist-info/direct_url.json", `{"url": "file:///src", "dir_info": {}}`)), "leftover-key"},
		{"conda's source", all(write(venv+"keys.py", source), write("/opt/venv/conda-meta/tool.json", fmt.Sprintf(`{"paths_data": {"paths": [{"sha256": "%x"}]}}`, sum))), ""},
	})

	i := newImage(t)
	all(write(demo, key), write("/var/lib/rpm/rpmdb.sqlite", "damaged"))(i)
	if c := finding(t, i.check(), report.CheckSealed); c.Status == report.Pass || !strings.Contains(c.Evidence, demo) {
		t.Errorf("without rpm's records: %+v", c)
	}
}
