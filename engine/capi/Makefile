# make install [PREFIX=/usr/local] [LIBDIR=$PREFIX/lib] [DESTDIR=]
# make header        writes include/shardwheel.h anew, with cbindgen

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
CARGO ?= cargo
CBINDGEN ?= cbindgen
OBJCOPY ?= objcopy
CARGO_TARGET_DIR ?= ../../target

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
# build.rs has the number too.
SONAME := libshardwheel.so.0
# What Rust's standard library needs.
SYSTEM_LIBRARIES := -lpthread -ldl -lm -lrt
BUILD := $(CARGO_TARGET_DIR)/capi

# pkg-config and CMake need paths that hold from any folder.
absolute = $(if $(filter /%,$(firstword $1)),$1,$(error $1 must be an absolute path))
# The replacement of a sed command, in which a path stays text.
literal = $(subst |,\|,$(subst &,\&,$(subst \,\\,$1)))
# The same for its pattern.
pattern = $(subst |,\|,$(subst [,\[,$(subst *,\*,$(subst \,\\,$1))))
# A word of the shell.
quoted = '$(subst ','\'',$1)'
lib = $(call quoted,$(DESTDIR)$(call absolute,$(LIBDIR)))
include = $(call quoted,$(DESTDIR)$(call absolute,$(INCLUDEDIR)))
fill = sed -e $(call quoted,s|@PREFIX@|$(call literal,$(PREFIX))|) \
	-e $(call quoted,s|@LIBDIR@|$(call literal,$(LIBDIR))|) \
	-e $(call quoted,s|@INCLUDEDIR@|$(call literal,$(INCLUDEDIR))|) \
	-e $(call quoted,s|dir=$(call pattern,$(PREFIX))/|dir=$${prefix}/|) \
	-e 's|@VERSION@|$(VERSION)|' -e 's|@SONAME@|$(SONAME)|' -e 's|@SYSTEM_LIBRARIES@|$(SYSTEM_LIBRARIES)|'

.PHONY: all install header
all: $(BUILD)/libshardwheel.a

# Cargo notes the sources that it has read. So after a `make`, `sudo make install` needs no cargo.
-include $(BUILD)/sources.mk

$(BUILD)/libshardwheel_capi.a: Cargo.toml ../Cargo.toml ../../Cargo.toml ../../Cargo.lock
	$(CARGO) rustc --locked --lib --profile capi --crate-type cdylib,staticlib --target-dir $(CARGO_TARGET_DIR)
	sed -n 's|^[^:]*: \(.*\)|$@: \1\n\1:|p' $(BUILD)/libshardwheel_capi.d >$(BUILD)/sources.mk
	touch $@

# Rust's archive exports all of its standard library. This makes one object of it that exports only our
# names, so that it can be linked beside any other library.
$(BUILD)/libshardwheel.a: $(BUILD)/libshardwheel_capi.a
	$(LD) -r --force-group-allocation --gc-sections -o $(BUILD)/shardwheel.o $< \
		$$(grep -o 'shardwheel_[a-z_]*(' include/shardwheel.h | sed 's/\(.*\)(/-u \1/')
	$(OBJCOPY) --wildcard --keep-global-symbol='shardwheel_*' --remove-section='.llvm*' $(BUILD)/shardwheel.o
	rm -f $@
	$(AR) rcs $@ $(BUILD)/shardwheel.o

install: all
	install -d $(include) $(lib)/pkgconfig $(lib)/cmake/shardwheel
	install -m 644 include/shardwheel.h include/shardwheel.hpp $(include)
	install -m 644 $(BUILD)/libshardwheel.a $(lib)
	install -m 755 $(BUILD)/libshardwheel_capi.so $(lib)/libshardwheel.so.$(VERSION)
	ln -sf libshardwheel.so.$(VERSION) $(lib)/$(SONAME)
	ln -sf $(SONAME) $(lib)/libshardwheel.so
	umask 022; $(fill) install/shardwheel.pc.in >$(lib)/pkgconfig/shardwheel.pc
	umask 022; for file in shardwheel-config.cmake shardwheel-config-version.cmake; do \
		$(fill) install/$$file.in >$(lib)/cmake/shardwheel/$$file || exit; \
	done

header:
	$(CBINDGEN) --quiet --output include/shardwheel.h $(CBINDGEN_FLAGS)
