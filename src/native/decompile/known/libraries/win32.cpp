// The common functions of kernel32, advapi32, user32, gdi32, shell32, ole32, ws2_32 and wininet.

#include "native/decompile/known/libraries/headers.h"

namespace rea::native {
namespace {

constexpr std::string_view types = R"(
typedef int BOOL;
typedef unsigned short WORD;
typedef unsigned UINT;
typedef unsigned long DWORD;
typedef long HRESULT;
typedef void *HANDLE, *HMODULE, *HKEY, *HWND, *HDC, *HINTERNET;
typedef uintptr_t SOCKET, WPARAM;
typedef intptr_t LPARAM, LRESULT;
typedef struct { long x, y; } POINT;
typedef struct { long left, top, right, bottom; } RECT;
typedef struct { DWORD dwLowDateTime, dwHighDateTime; } FILETIME;
typedef struct { WORD wYear, wMonth, wDayOfWeek, wDay, wHour, wMinute, wSecond, wMilliseconds; } SYSTEMTIME;
typedef struct { HWND hwnd; UINT message; WPARAM wParam; LPARAM lParam; DWORD time; POINT pt; } MSG;
typedef struct { HANDLE hProcess, hThread; DWORD dwProcessId, dwThreadId; } PROCESS_INFORMATION;
struct in_addr { unsigned long s_addr; };
struct hostent { char *h_name, **h_aliases; short h_addrtype, h_length; char **h_addr_list; };
typedef DWORD thread_function(void *);
typedef LRESULT window_function(HWND, UINT, WPARAM, LPARAM);
typedef BOOL window_visitor(HWND, LPARAM);
typedef long exception_filter(void *);
)";

constexpr std::string_view kernel = R"(
DWORD GetLastError(void), GetVersion(void), GetTickCount(void), GetCurrentProcessId(void), GetCurrentThreadId(void);
unsigned long long GetTickCount64(void);
void SetLastError(DWORD error), ExitProcess(UINT status), ExitThread(DWORD status), Sleep(DWORD milliseconds);
HANDLE GetCurrentProcess(void), GetCurrentThread(void), GetProcessHeap(void), GetStdHandle(DWORD which);
BOOL CloseHandle(HANDLE handle), SetStdHandle(DWORD which, HANDLE handle), IsDebuggerPresent(void);
BOOL DuplicateHandle(HANDLE from, HANDLE handle, HANDLE to, HANDLE *copy, DWORD access, BOOL inherit, DWORD options);
BOOL SetHandleInformation(HANDLE handle, DWORD mask, DWORD flags), IsProcessorFeaturePresent(DWORD feature);
BOOL ReadFile(HANDLE file, void *buffer, DWORD size, DWORD *done, void *overlapped);
BOOL WriteFile(HANDLE file, void *data, DWORD size, DWORD *done, void *overlapped);
BOOL FlushFileBuffers(HANDLE file), SetEndOfFile(HANDLE file), FindClose(HANDLE search);
DWORD GetFileSize(HANDLE file, DWORD *high), GetFileType(HANDLE file), GetLogicalDrives(void);
DWORD SetFilePointer(HANDLE file, long offset, long *high, DWORD whence);
BOOL GetFileSizeEx(HANDLE file, long long *size), GetFileInformationByHandle(HANDLE file, void *info);
BOOL SetFilePointerEx(HANDLE file, long long offset, long long *position, DWORD whence);
BOOL GetFileTime(HANDLE file, FILETIME *created, FILETIME *read, FILETIME *written);
BOOL SetFileTime(HANDLE file, FILETIME *created, FILETIME *read, FILETIME *written);
BOOL DeviceIoControl(HANDLE device, DWORD code, void *input, DWORD input_size, void *output, DWORD output_size,
  DWORD *done, void *overlapped);
BOOL GetOverlappedResult(HANDLE file, void *overlapped, DWORD *done, BOOL wait);
BOOL CreatePipe(HANDLE *reader, HANDLE *writer, void *security, DWORD size);
BOOL ConnectNamedPipe(HANDLE pipe, void *overlapped), DisconnectNamedPipe(HANDLE pipe);
BOOL PeekNamedPipe(HANDLE pipe, void *buffer, DWORD size, DWORD *done, DWORD *available, DWORD *left);
void *MapViewOfFile(HANDLE mapping, DWORD access, DWORD offset_high, DWORD offset_low, size_t size);
BOOL UnmapViewOfFile(void *address), VirtualFree(void *address, size_t size, DWORD kind);
void *VirtualAlloc(void *address, size_t size, DWORD kind, DWORD protection);
void *VirtualAllocEx(HANDLE process, void *address, size_t size, DWORD kind, DWORD protection);
BOOL VirtualFreeEx(HANDLE process, void *address, size_t size, DWORD kind);
BOOL VirtualProtect(void *address, size_t size, DWORD protection, DWORD *old);
BOOL VirtualProtectEx(HANDLE process, void *address, size_t size, DWORD protection, DWORD *old);
size_t VirtualQuery(void *address, void *info, size_t size), HeapSize(HANDLE heap, DWORD flags, void *block);
size_t VirtualQueryEx(HANDLE process, void *address, void *info, size_t size);
BOOL ReadProcessMemory(HANDLE process, void *address, void *buffer, size_t size, size_t *done);
BOOL WriteProcessMemory(HANDLE process, void *address, void *data, size_t size, size_t *done);
BOOL FlushInstructionCache(HANDLE process, void *address, size_t size);
HANDLE HeapCreate(DWORD flags, size_t size, size_t limit);
void *HeapAlloc(HANDLE heap, DWORD flags, size_t size), *HeapReAlloc(HANDLE heap, DWORD flags, void *block, size_t size);
BOOL HeapFree(HANDLE heap, DWORD flags, void *block), HeapDestroy(HANDLE heap), GlobalUnlock(void *block);
void *LocalAlloc(UINT flags, size_t size), *LocalFree(void *block);
void *GlobalAlloc(UINT flags, size_t size), *GlobalFree(void *block), *GlobalLock(void *block);
void *GetProcAddress(HMODULE module, char *name), *LockResource(HANDLE resource);
BOOL FreeLibrary(HMODULE module), DisableThreadLibraryCalls(HMODULE module);
HANDLE LoadResource(HMODULE module, HANDLE resource);
DWORD SizeofResource(HMODULE module, HANDLE resource);
HANDLE OpenProcess(DWORD access, BOOL inherit, DWORD id), OpenThread(DWORD access, BOOL inherit, DWORD id);
BOOL TerminateProcess(HANDLE process, UINT status), TerminateThread(HANDLE thread, DWORD status);
BOOL GetExitCodeProcess(HANDLE process, DWORD *status), GetExitCodeThread(HANDLE thread, DWORD *status);
BOOL IsWow64Process(HANDLE process, BOOL *result), CheckRemoteDebuggerPresent(HANDLE process, BOOL *result);
HANDLE CreateThread(void *security, size_t stack_size, thread_function *start, void *argument, DWORD flags, DWORD *id);
HANDLE CreateRemoteThread(HANDLE process, void *security, size_t stack_size, thread_function *start, void *argument,
  DWORD flags, DWORD *id);
DWORD SuspendThread(HANDLE thread), ResumeThread(HANDLE thread), SleepEx(DWORD milliseconds, BOOL alertable);
BOOL GetThreadContext(HANDLE thread, void *context), SetThreadContext(HANDLE thread, void *context);
BOOL SetThreadPriority(HANDLE thread, int priority), SwitchToThread(void);
HANDLE CreateToolhelp32Snapshot(DWORD flags, DWORD process_id);
typedef BOOL on_snapshot(HANDLE snapshot, void *entry);
on_snapshot Process32First, Process32Next, Process32FirstW, Process32NextW, Module32First, Module32Next,
  Module32FirstW, Module32NextW, Thread32First, Thread32Next;
DWORD WaitForSingleObject(HANDLE handle, DWORD timeout), WaitForSingleObjectEx(HANDLE handle, DWORD timeout, BOOL alertable);
DWORD WaitForMultipleObjects(DWORD count, HANDLE *handles, BOOL all, DWORD timeout);
BOOL SetEvent(HANDLE event), ResetEvent(HANDLE event), ReleaseMutex(HANDLE mutex);
BOOL ReleaseSemaphore(HANDLE semaphore, long count, long *old), TryEnterCriticalSection(void *lock);
typedef void on_lock(void *lock);
on_lock InitializeCriticalSection, EnterCriticalSection, LeaveCriticalSection, DeleteCriticalSection,
  InitializeSRWLock, AcquireSRWLockExclusive, ReleaseSRWLockExclusive, AcquireSRWLockShared, ReleaseSRWLockShared,
  InitializeConditionVariable, WakeConditionVariable, WakeAllConditionVariable;
BOOL InitializeCriticalSectionAndSpinCount(void *lock, DWORD spins);
BOOL InitializeCriticalSectionEx(void *lock, DWORD spins, DWORD flags);
BOOL SleepConditionVariableCS(void *condition, void *lock, DWORD timeout);
long InterlockedIncrement(long *value), InterlockedDecrement(long *value), InterlockedExchange(long *value, long next);
long InterlockedCompareExchange(long *value, long next, long expected);
DWORD TlsAlloc(void), FlsAlloc(void *destructor);
void *TlsGetValue(DWORD index), *FlsGetValue(DWORD index), *EncodePointer(void *pointer), *DecodePointer(void *pointer);
BOOL TlsSetValue(DWORD index, void *value), FlsSetValue(DWORD index, void *value), TlsFree(DWORD index), FlsFree(DWORD index);
exception_filter *SetUnhandledExceptionFilter(exception_filter *filter), UnhandledExceptionFilter;
void *AddVectoredExceptionHandler(DWORD is_first, exception_filter *handler), DebugBreak(void);
void RaiseException(DWORD code, DWORD flags, DWORD count, uintptr_t *arguments), RtlCaptureContext(void *context);
void RtlUnwind(void *frame, void *target, void *exception, void *result), InitializeSListHead(void *list);
void GetSystemInfo(void *info), GetNativeSystemInfo(void *info), GetSystemTimeAsFileTime(FILETIME *time);
void GetSystemTime(SYSTEMTIME *time), GetLocalTime(SYSTEMTIME *time);
BOOL QueryPerformanceCounter(long long *count), QueryPerformanceFrequency(long long *frequency);
BOOL FileTimeToSystemTime(FILETIME *time, SYSTEMTIME *parts), SystemTimeToFileTime(SYSTEMTIME *parts, FILETIME *time);
BOOL FileTimeToLocalFileTime(FILETIME *time, FILETIME *local);
DWORD GetTimeZoneInformation(void *zone);
int MultiByteToWideChar(UINT page, DWORD flags, char *from, int from_size, wchar_t *to, int size);
int WideCharToMultiByte(UINT page, DWORD flags, wchar_t *from, int from_size, char *to, int size, char *fallback,
  BOOL *used_fallback);
UINT GetACP(void), GetOEMCP(void), GetConsoleCP(void), GetConsoleOutputCP(void), SetErrorMode(UINT mode);
UINT WinExec(char *command, UINT show);
BOOL GetCPInfo(UINT page, void *info), IsValidCodePage(UINT page), IsDBCSLeadByteEx(UINT page, unsigned char c);
BOOL GetConsoleMode(HANDLE console, DWORD *mode), SetConsoleMode(HANDLE console, DWORD mode), AllocConsole(void);
BOOL SetConsoleCtrlHandler(void *handler, BOOL add), SetConsoleTextAttribute(HANDLE console, WORD attributes);
BOOL GetConsoleScreenBufferInfo(HANDLE console, void *info);
int MulDiv(int x, int multiplier, int divisor);
)";

constexpr std::string_view kernel_text = R"(
HANDLE CreateFile#($ *path, DWORD access, DWORD sharing, void *security, DWORD disposition, DWORD flags, HANDLE model);
BOOL DeleteFile#($ *path), CopyFile#($ *from, $ *to, BOOL keep_existing), MoveFile#($ *from, $ *to);
BOOL MoveFileEx#($ *from, $ *to, DWORD flags), CreateDirectory#($ *path, void *security), RemoveDirectory#($ *path);
DWORD GetFileAttributes#($ *path), GetCurrentDirectory#(DWORD size, $ *buffer), GetTempPath#(DWORD size, $ *buffer);
BOOL SetFileAttributes#($ *path, DWORD attributes), GetFileAttributesEx#($ *path, int level, void *info);
BOOL SetCurrentDirectory#($ *path), FindNextFile#(HANDLE search, void *found);
HANDLE FindFirstFile#($ *pattern, void *found);
HANDLE FindFirstFileEx#($ *pattern, int level, void *found, int operation, void *filter, DWORD flags);
DWORD GetFullPathName#($ *path, DWORD size, $ *buffer, $ **file_part);
UINT GetTempFileName#($ *folder, $ *prefix, UINT number, $ *buffer), GetDriveType#($ *root);
UINT GetSystemDirectory#($ *buffer, UINT size), GetWindowsDirectory#($ *buffer, UINT size);
HANDLE CreateFileMapping#(HANDLE file, void *security, DWORD protection, DWORD size_high, DWORD size_low, $ *name);
HANDLE OpenFileMapping#(DWORD access, BOOL inherit, $ *name);
HANDLE CreateNamedPipe#($ *name, DWORD access, DWORD mode, DWORD instances, DWORD output_size, DWORD input_size,
  DWORD timeout, void *security);
HMODULE LoadLibrary#($ *path), LoadLibraryEx#($ *path, HANDLE reserved, DWORD flags), GetModuleHandle#($ *name);
BOOL GetModuleHandleEx#(DWORD flags, $ *name, HMODULE *module);
DWORD GetModuleFileName#(HMODULE module, $ *buffer, DWORD size);
HANDLE FindResource#(HMODULE module, $ *name, $ *type);
BOOL CreateProcess#($ *path, $ *command, void *process_security, void *thread_security, BOOL inherit, DWORD flags,
  void *environment, $ *folder, void *startup, PROCESS_INFORMATION *created);
$ *GetCommandLine#(void);
void GetStartupInfo#(void *startup), OutputDebugString#($ *text);
DWORD GetEnvironmentVariable#($ *name, $ *buffer, DWORD size), ExpandEnvironmentStrings#($ *text, $ *buffer, DWORD size);
BOOL SetEnvironmentVariable#($ *name, $ *value), FreeEnvironmentStrings#($ *strings);
BOOL GetComputerName#($ *buffer, DWORD *size), GetVersionEx#(void *version);
HANDLE CreateEvent#(void *security, BOOL is_manual, BOOL is_set, $ *name), OpenEvent#(DWORD access, BOOL inherit, $ *name);
HANDLE CreateMutex#(void *security, BOOL is_owned, $ *name), OpenMutex#(DWORD access, BOOL inherit, $ *name);
HANDLE CreateSemaphore#(void *security, long count, long limit, $ *name);
DWORD FormatMessage#(DWORD flags, void *source, DWORD id, DWORD language, $ *buffer, DWORD size, va_list *args);
BOOL WriteConsole#(HANDLE console, void *text, DWORD count, DWORD *done, void *reserved);
BOOL ReadConsole#(HANDLE console, void *buffer, DWORD count, DWORD *done, void *control);
int lstrlen#($ *text), lstrcmp#($ *a, $ *b), lstrcmpi#($ *a, $ *b);
$ *lstrcpy#($ *to, $ *from), *lstrcpyn#($ *to, $ *from, int size), *lstrcat#($ *to, $ *from);
int CompareString#(DWORD locale, DWORD flags, $ *a, int a_size, $ *b, int b_size);
int LCMapString#(DWORD locale, DWORD flags, $ *from, int from_size, $ *to, int size);
int GetLocaleInfo#(DWORD locale, DWORD item, $ *buffer, int size);
DWORD GetPrivateProfileString#($ *section, $ *key, $ *fallback, $ *buffer, DWORD size, $ *path);
BOOL WritePrivateProfileString#($ *section, $ *key, $ *value, $ *path);
)";

constexpr std::string_view security = R"(
long RegCloseKey(HKEY key);
BOOL OpenProcessToken(HANDLE process, DWORD access, HANDLE *token), CloseServiceHandle(HANDLE service);
BOOL GetTokenInformation(HANDLE token, int kind, void *buffer, DWORD size, DWORD *needed);
BOOL AdjustTokenPrivileges(HANDLE token, BOOL disable_all, void *privileges, DWORD size, void *old, DWORD *needed);
BOOL ControlService(HANDLE service, DWORD control, void *status), DeleteService(HANDLE service);
BOOL SetServiceStatus(HANDLE service, void *status), QueryServiceStatus(HANDLE service, void *status);
BOOL CryptReleaseContext(uintptr_t provider, DWORD flags), CryptGenRandom(uintptr_t provider, DWORD size, void *buffer);
BOOL CryptCreateHash(uintptr_t provider, UINT algorithm, uintptr_t key, DWORD flags, uintptr_t *hash);
BOOL CryptHashData(uintptr_t hash, void *data, DWORD size, DWORD flags), CryptDestroyHash(uintptr_t hash);
BOOL CryptGetHashParam(uintptr_t hash, DWORD item, void *buffer, DWORD *size, DWORD flags), CryptDestroyKey(uintptr_t key);
BOOL CryptDeriveKey(uintptr_t provider, UINT algorithm, uintptr_t hash, DWORD flags, uintptr_t *key);
BOOL CryptImportKey(uintptr_t provider, void *data, DWORD size, uintptr_t wrapping_key, DWORD flags, uintptr_t *key);
BOOL CryptEncrypt(uintptr_t key, uintptr_t hash, BOOL is_last, DWORD flags, void *data, DWORD *size, DWORD room);
BOOL CryptDecrypt(uintptr_t key, uintptr_t hash, BOOL is_last, DWORD flags, void *data, DWORD *size);
)";

constexpr std::string_view security_text = R"(
long RegOpenKey#(HKEY key, $ *path, HKEY *opened), RegCreateKey#(HKEY key, $ *path, HKEY *opened);
long RegOpenKeyEx#(HKEY key, $ *path, DWORD options, DWORD access, HKEY *opened);
long RegCreateKeyEx#(HKEY key, $ *path, DWORD reserved, $ *kind, DWORD options, DWORD access, void *security,
  HKEY *opened, DWORD *disposition);
long RegQueryValueEx#(HKEY key, $ *name, DWORD *reserved, DWORD *type, void *buffer, DWORD *size);
long RegGetValue#(HKEY key, $ *path, $ *name, DWORD flags, DWORD *type, void *buffer, DWORD *size);
long RegSetValueEx#(HKEY key, $ *name, DWORD reserved, DWORD type, void *data, DWORD size);
long RegDeleteKey#(HKEY key, $ *path), RegDeleteValue#(HKEY key, $ *name);
long RegEnumKeyEx#(HKEY key, DWORD index, $ *name, DWORD *name_size, DWORD *reserved, $ *kind, DWORD *kind_size,
  FILETIME *written);
long RegEnumValue#(HKEY key, DWORD index, $ *name, DWORD *name_size, DWORD *reserved, DWORD *type, void *buffer,
  DWORD *size);
BOOL GetUserName#($ *buffer, DWORD *size), LookupPrivilegeValue#($ *system, $ *name, void *id);
HANDLE OpenSCManager#($ *machine, $ *database, DWORD access), OpenService#(HANDLE manager, $ *name, DWORD access);
HANDLE CreateService#(HANDLE manager, $ *name, $ *title, DWORD access, DWORD type, DWORD start, DWORD on_error,
  $ *path, $ *group, DWORD *tag, $ *dependencies, $ *account, $ *password);
BOOL StartService#(HANDLE service, DWORD argc, $ **argv), StartServiceCtrlDispatcher#(void *table);
HANDLE RegisterServiceCtrlHandler#($ *name, void *handler);
BOOL CryptAcquireContext#(uintptr_t *provider, $ *container, $ *name, DWORD type, DWORD flags);
)";

constexpr std::string_view desktop = R"(
typedef BOOL on_window(HWND window);
on_window DestroyWindow, UpdateWindow, IsWindow, IsWindowVisible, SetForegroundWindow, OpenClipboard;
BOOL ShowWindow(HWND window, int show), EnableWindow(HWND window, BOOL enable), TranslateMessage(MSG *message);
BOOL GetClientRect(HWND window, RECT *area), GetWindowRect(HWND window, RECT *area);
BOOL InvalidateRect(HWND window, RECT *area, BOOL erase), PtInRect(RECT *area, POINT point);
BOOL MoveWindow(HWND window, int x, int y, int width, int height, BOOL repaint);
BOOL SetWindowPos(HWND window, HWND after, int x, int y, int width, int height, UINT flags);
BOOL EnumWindows(window_visitor *visit, LPARAM context), EndDialog(HWND dialog, intptr_t result);
HWND GetDesktopWindow(void), GetForegroundWindow(void), GetFocus(void), SetFocus(HWND window), GetParent(HWND window);
HWND GetDlgItem(HWND dialog, int id);
DWORD GetWindowThreadProcessId(HWND window, DWORD *process_id);
void PostQuitMessage(int status);
uintptr_t SetTimer(HWND window, uintptr_t id, UINT milliseconds, void *function);
BOOL KillTimer(HWND window, uintptr_t id), GetCursorPos(POINT *point), SetCursorPos(int x, int y), MessageBeep(UINT kind);
BOOL ScreenToClient(HWND window, POINT *point), ClientToScreen(HWND window, POINT *point);
short GetKeyState(int key), GetAsyncKeyState(int key);
int GetSystemMetrics(int item), ReleaseDC(HWND window, HDC canvas), FillRect(HDC canvas, RECT *area, HANDLE brush);
LRESULT CallNextHookEx(HANDLE hook, int code, WPARAM w_param, LPARAM l_param);
BOOL UnhookWindowsHookEx(HANDLE hook), CloseClipboard(void), EmptyClipboard(void), EndPaint(HWND window, void *paint);
HANDLE GetClipboardData(UINT kind), SetClipboardData(UINT kind, HANDLE data);
HDC GetDC(HWND window), BeginPaint(HWND window, void *paint), CreateCompatibleDC(HDC canvas);
HANDLE SelectObject(HDC canvas, HANDLE object), GetStockObject(int which), CreateSolidBrush(DWORD colour);
HANDLE CreatePen(int style, int width, DWORD colour), CreateCompatibleBitmap(HDC canvas, int width, int height);
BOOL DeleteObject(HANDLE object), DeleteDC(HDC canvas), LineTo(HDC canvas, int x, int y);
BOOL MoveToEx(HDC canvas, int x, int y, POINT *old), Rectangle(HDC canvas, int left, int top, int right, int bottom);
BOOL BitBlt(HDC to, int x, int y, int width, int height, HDC from, int from_x, int from_y, DWORD operation);
int GetDIBits(HDC canvas, HANDLE bitmap, UINT first_line, UINT lines, void *buffer, void *info, UINT usage);
int GetDeviceCaps(HDC canvas, int item), SetBkMode(HDC canvas, int mode);
DWORD SetTextColor(HDC canvas, DWORD colour), SetBkColor(HDC canvas, DWORD colour), GetSysColor(int item);
DWORD GetPixel(HDC canvas, int x, int y), SetPixel(HDC canvas, int x, int y, DWORD colour);
wchar_t **CommandLineToArgvW(wchar_t *command, int *argc), *SysAllocString(wchar_t *text), *GetEnvironmentStringsW(void);
HRESULT CoInitialize(void *reserved), CoInitializeEx(void *reserved, DWORD model);
HRESULT CoCreateInstance(void *class_id, void *outer, DWORD context, void *interface_id, void **object);
HRESULT SHGetKnownFolderPath(void *folder_id, DWORD flags, HANDLE token, wchar_t **path);
void CoUninitialize(void), *CoTaskMemAlloc(size_t size), CoTaskMemFree(void *block), SysFreeString(wchar_t *text);
)";

constexpr std::string_view desktop_text = R"(
int MessageBox#(HWND owner, $ *text, $ *title, UINT style), wsprintf#($ *buffer, $ *format, ...);
WORD RegisterClass#(void *window_class), RegisterClassEx#(void *window_class);
HWND CreateWindowEx#(DWORD extended_style, $ *window_class, $ *title, DWORD style, int x, int y, int width, int height,
  HWND parent, HANDLE menu, HMODULE module, void *argument);
HWND FindWindow#($ *window_class, $ *title);
window_function DefWindowProc#;
LRESULT SendMessage#(HWND window, UINT message, WPARAM w_param, LPARAM l_param), DispatchMessage#(MSG *message);
LRESULT CallWindowProc#(window_function *function, HWND window, UINT message, WPARAM w_param, LPARAM l_param);
LRESULT SendDlgItemMessage#(HWND dialog, int id, UINT message, WPARAM w_param, LPARAM l_param);
BOOL PostMessage#(HWND window, UINT message, WPARAM w_param, LPARAM l_param);
BOOL GetMessage#(MSG *message, HWND window, UINT first, UINT last);
BOOL PeekMessage#(MSG *message, HWND window, UINT first, UINT last, UINT removal);
intptr_t DialogBoxParam#(HMODULE module, $ *name, HWND parent, window_function *function, LPARAM argument);
int GetWindowText#(HWND window, $ *buffer, int size), GetClassName#(HWND window, $ *buffer, int size);
BOOL SetWindowText#(HWND window, $ *text), SetDlgItemText#(HWND dialog, int id, $ *text);
UINT GetDlgItemText#(HWND dialog, int id, $ *buffer, int size);
long GetWindowLong#(HWND window, int index), SetWindowLong#(HWND window, int index, long value);
intptr_t GetWindowLongPtr#(HWND window, int index), SetWindowLongPtr#(HWND window, int index, intptr_t value);
HANDLE LoadIcon#(HMODULE module, $ *name), LoadCursor#(HMODULE module, $ *name), CreateFontIndirect#(void *font);
HANDLE SetWindowsHookEx#(int kind, void *function, HMODULE module, DWORD thread_id);
int LoadString#(HMODULE module, UINT id, $ *buffer, int size), GetObject#(HANDLE object, int size, void *buffer);
int DrawText#(HDC canvas, $ *text, int count, RECT *area, UINT style);
BOOL TextOut#(HDC canvas, int x, int y, $ *text, int count), ShellExecuteEx#(void *request);
BOOL SystemParametersInfo#(UINT action, UINT value, void *data, UINT flags);
HMODULE ShellExecute#(HWND owner, $ *verb, $ *path, $ *arguments, $ *folder, int show);
HRESULT SHGetFolderPath#(HWND owner, int folder, HANDLE token, DWORD flags, $ *buffer);
BOOL SHGetSpecialFolderPath#(HWND owner, $ *buffer, int folder, BOOL create), PathFileExists#($ *path);
)";

constexpr std::string_view network = R"(
int WSAStartup(WORD version, void *data), WSACleanup(void), WSAGetLastError(void), closesocket(SOCKET socket);
SOCKET socket(int family, int type, int protocol), accept(SOCKET socket, struct sockaddr *address, int *size);
int bind(SOCKET socket, struct sockaddr *address, int size), connect(SOCKET socket, struct sockaddr *address, int size);
int listen(SOCKET socket, int backlog), shutdown(SOCKET socket, int how), gethostname(char *buffer, int size);
int send(SOCKET socket, char *data, int size, int flags), recv(SOCKET socket, char *buffer, int size, int flags);
int sendto(SOCKET socket, char *data, int size, int flags, struct sockaddr *address, int address_size);
int recvfrom(SOCKET socket, char *buffer, int size, int flags, struct sockaddr *address, int *address_size);
int WSASend(SOCKET socket, void *parts, DWORD count, DWORD *done, DWORD flags, void *overlapped, void *completion);
int WSARecv(SOCKET socket, void *parts, DWORD count, DWORD *done, DWORD *flags, void *overlapped, void *completion);
int select(int count, void *readable, void *writable, void *failed, struct timeval *timeout);
int __WSAFDIsSet(SOCKET socket, void *set), ioctlsocket(SOCKET socket, long request, unsigned long *argument);
int getsockopt(SOCKET socket, int level, int name, char *value, int *size);
int setsockopt(SOCKET socket, int level, int name, char *value, int size);
int getsockname(SOCKET socket, struct sockaddr *address, int *size);
int getpeername(SOCKET socket, struct sockaddr *address, int *size);
int getaddrinfo(char *host, char *service, struct addrinfo *hints, struct addrinfo **found);
void freeaddrinfo(struct addrinfo *list);
struct hostent *gethostbyname(char *name);
unsigned long inet_addr(char *text), htonl(unsigned long x), ntohl(unsigned long x);
unsigned short htons(unsigned short x), ntohs(unsigned short x);
char *inet_ntoa(struct in_addr address), *inet_ntop(int family, void *address, char *buffer, size_t size);
int inet_pton(int family, char *text, void *address);
BOOL InternetReadFile(HINTERNET request, void *buffer, DWORD size, DWORD *done), InternetCloseHandle(HINTERNET handle);
BOOL InternetWriteFile(HINTERNET request, void *data, DWORD size, DWORD *done);
BOOL InternetQueryDataAvailable(HINTERNET request, DWORD *available, DWORD flags, uintptr_t context);
BOOL InternetGetConnectedState(DWORD *state, DWORD reserved);
)";

constexpr std::string_view network_text = R"(
SOCKET WSASocket#(int family, int type, int protocol, void *info, UINT group, DWORD flags);
HINTERNET InternetOpen#($ *agent, DWORD access, $ *proxy, $ *exceptions, DWORD flags);
HINTERNET InternetOpenUrl#(HINTERNET session, $ *url, $ *headers, DWORD headers_size, DWORD flags, uintptr_t context);
HINTERNET InternetConnect#(HINTERNET session, $ *host, WORD port, $ *user, $ *password, DWORD service, DWORD flags,
  uintptr_t context);
HINTERNET HttpOpenRequest#(HINTERNET connection, $ *verb, $ *path, $ *version, $ *referrer, $ **types, DWORD flags,
  uintptr_t context);
BOOL HttpSendRequest#(HINTERNET request, $ *headers, DWORD headers_size, void *body, DWORD body_size);
BOOL HttpAddRequestHeaders#(HINTERNET request, $ *headers, DWORD size, DWORD flags);
BOOL HttpQueryInfo#(HINTERNET request, DWORD item, void *buffer, DWORD *size, DWORD *index);
BOOL InternetSetOption#(HINTERNET handle, DWORD option, void *value, DWORD size);
HRESULT URLDownloadToFile#(void *caller, $ *url, $ *path, DWORD reserved, void *progress);
)";

}  // namespace

void add_win32_headers(Headers& headers) {
  for (const std::string_view text : {types, kernel, security, desktop, network})
    headers.push_back({.text = text, .is_stdcall = true});
  for (const std::string_view text : {kernel_text, security_text, desktop_text, network_text})
    headers.push_back({text, {{"A", "char"}, {"W", "wchar_t"}}, true});
}

}  // namespace rea::native
