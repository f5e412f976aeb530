package cause

var contents = &section{title: "What the image holds"}

// What the image holds.
var (
	PackageChanged = contents.ofImage("package-changed", "tree",
		"Packages were added, removed or changed since the build.",
		"make the change in the stack and rebuild the image, and turn automatic updates off")
	FileMissing = contents.ofImage("file-missing", "tree",
		"A promised or packaged file is gone.",
		"find the provisioner that removes the file, or rebuild the image")
	FileChanged = contents.ofImage("file-changed", "tree",
		"It has other content.",
		"make the change in the stack, not in a later provisioner, and rebuild the image")
	FileClosedToUsers = contents.ofImage("file-closed-to-users", "tree",
		"A library, header or program, or a folder above it, is closed to ordinary users.",
		"restore the mode, and look for a provisioner with a strict umask")
	LeftoverKey = contents.ofImage("leftover-key", "tree",
		"A file holds a key, token, login or password.",
		"remove it before sealing and replace it wherever it is trusted, or name its path in the stack's secrets if every node is meant to have it")
	LeftoverPassword = contents.ofImage("leftover-password", "tree",
		"An account has an empty password, or one that every node would share.",
		"lock the account with `passwd -l` before sealing, or name /etc/shadow in the stack's secrets if every node is meant to have its password")
	LeftoverIdentity = contents.ofImage("leftover-identity", "tree",
		"A machine id, random seed, iSCSI initiator name, cloud-init state or the build user is left.",
		"seal the image last, so that every node makes an identity of its own")
	LeftoverLog = contents.ofImage("leftover-log", "tree",
		"A log or a shell history is left.",
		"seal the image last, and do not boot it before publishing")
)
