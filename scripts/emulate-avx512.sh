#!/bin/sh
# Runs a shell command on an emulated CPU with AVX-512, for machines that have none.
#
#   scripts/emulate-avx512.sh VMLINUZ 'it wide:: corpus::' target/debug/deps/it-0123abcd:it
#
# Each further argument is PROGRAM:NAME, which puts a program and its libraries in the guest.
# The guest is a Linux kernel (Debian's linux-image-cloud-amd64 works) under Bochs, since QEMU
# does not emulate AVX-512. It shows correctness only, and runs about 100 times slower.
#
# It needs Bochs 3.0, as in Debian 13: 2.7 gets vpextrw and vcvtps2ph wrong. The packages are
# bochs bochs-term bochsbios vgabios busybox-static cpio isolinux syslinux-common xorriso.
set -eu

kernel=$1 command=$2
shift 2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/disc" "$work/root/bin" "$work/root/dev" "$work/root/proc" "$work/root/tmp"

cp /bin/busybox "$work/root/bin"
for program in "$@"; do
    cp "${program%:*}" "$work/root/bin/${program##*:}"
    ldd "${program%:*}" | grep -o '/[^ ]*' | xargs cp --parents -L -t "$work/root"
done
cat > "$work/root/init" <<END
#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t devtmpfs dev /dev
grep -q avx512vl /proc/cpuinfo && ($command)
echo "exit status \$?"
sleep 1
poweroff -f
END
chmod +x "$work/root/init"
(cd "$work/root" && find . | cpio --quiet -o -H newc) > "$work/disc/initrd"

cp "$kernel" "$work/disc/vmlinuz"
cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 "$work/disc"
# With the compacted forms of XSAVE, Linux may turn AVX off under Bochs.
echo "default /vmlinuz initrd=/initrd console=ttyS0,115200 quiet mitigations=off \
cryptomgr.notests clearcpuid=xsaves,xsavec" > "$work/disc/isolinux.cfg"
cd "$work"
xorriso -as mkisofs -quiet -o disc.iso -b isolinux.bin -no-emul-boot -boot-load-size 4 \
    -boot-info-table disc 2> /dev/null

cat > bochsrc <<'END'
romimage: file=$BXSHARE/BIOS-bochs-latest
vgaromimage: file=$BXSHARE/VGABIOS-lgpl-latest
cpu: model=corei7_skylake_x, ips=200000000
megs: 1024
ata0-master: type=cdrom, path=disc.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=console
display_library: term
sound: driver=dummy
speaker: enabled=0
log: /dev/null
panic: action=fatal
END
touch console
TERM=vt100 script -qc 'bochs -q -f bochsrc' screen < /dev/null > /dev/null &
tail -f --pid $! console
grep -q '^exit status 0' console
